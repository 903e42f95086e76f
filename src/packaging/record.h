#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/result.h"

namespace kilter {

struct RecordedFile {
  /// Absolute, or relative to the folder that holds the .dist-info. It may start with `..`.
  std::string_view path;
  /// Such as "sha256=" and URL-safe base64 without padding. Empty if unknown.
  std::string_view hash;
  std::optional<uint64_t> size;
};

/// The files that an installer wrote. Their text lies in what was parsed, or else in `storage`.
struct Record {
  std::vector<RecordedFile> files;
  std::deque<std::string> storage;

  Record() = default;
  Record(Record&&) noexcept = default;
  Record& operator=(Record&&) noexcept = default;
  ~Record() = default;

  std::string_view keep(std::string text) { return storage.emplace_back(std::move(text)); }
};

/// A RECORD file, which must outlive the result.
Result<Record> parse_record(std::string_view text);

}  // namespace kilter
