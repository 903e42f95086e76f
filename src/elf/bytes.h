#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "support/search.h"

// Checked reads from a file whose offsets cannot be trusted. Both supported architectures are little-endian.

namespace kilter {

/// As much of the range as lies within `bytes`.
inline std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size = std::string_view::npos) {
  return offset <= bytes.size() ? bytes.substr(offset, size) : std::string_view();
}

template <typename Record>
std::optional<Record> record_at(std::string_view bytes, uint64_t offset) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(Record)) return std::nullopt;
  Record record;
  std::memcpy(&record, bytes.data() + offset, sizeof(Record));
  return record;
}

/// The text from `offset` to the next NUL.
inline std::string_view string_at(std::string_view bytes, uint64_t offset) {
  const std::string_view rest = slice(bytes, offset);
  return rest.substr(0, rest.find('\0'));
}

/// An array of records, which need not be aligned. Past its end every record is all zeros.
template <typename Record>
class Table {
 public:
  Table() = default;
  explicit Table(std::string_view bytes) : data_(bytes.data()), size_(bytes.size() / sizeof(Record)) {}

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  Record operator[](size_t index) const {
    Record record{};
    if (index < size_) std::memcpy(&record, data_ + (index * sizeof(Record)), sizeof(Record));
    return record;
  }

 private:
  const char* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace kilter
