#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "elf/bytes.h"

namespace kilter {

/// /etc/ld.so.cache, the table of system libraries that ldconfig writes. It refers to the bytes that it was given.
class LdCache {
 public:
  /// A file that is malformed gives an empty cache, as it does for the loader.
  explicit LdCache(std::string_view bytes = {});

  /// The path that the loader would try for `name`. `hwcaps` are the glibc-hwcaps subfolders that the CPU can use,
  /// best first.
  [[nodiscard]] std::optional<std::string_view> find(std::string_view name, std::string_view architecture,
                                                     std::span<const std::string> hwcaps) const;

 private:
  struct Entry {
    uint32_t flags;
    uint32_t name;
    uint32_t path;
    uint32_t unused;
    uint64_t hwcap;
  };

  /// Lower is better. Nothing for an entry that the CPU cannot use.
  [[nodiscard]] std::optional<size_t> rank(const Entry& entry, std::span<const std::string> hwcaps) const;

  std::string_view bytes_;  // from the header of the new format, which is where offsets count from
  Table<Entry> entries_;
  Table<uint32_t> hwcap_names_;
};

}  // namespace kilter
