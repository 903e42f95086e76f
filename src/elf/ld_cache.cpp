#include "elf/ld_cache.h"

#include <algorithm>

// The format is that of glibc's sysdeps/generic/dl-cache.h. Before 2.32, ldconfig wrote a table in an older format
// first, with the present one after it.

namespace kilter {
namespace {

constexpr std::string_view old_magic = "ld.so-1.7.0";
constexpr std::string_view new_magic = "glibc-ld.so.cache1.1";
constexpr uint64_t old_header_size = 16;
constexpr uint64_t old_entry_size = 12;
constexpr uint64_t new_header_size = 48;
constexpr uint32_t extension_magic = 0xeaa42174;
constexpr uint32_t hwcaps_tag = 1;
constexpr uint64_t named_hwcap_bit = uint64_t{1} << 62U;

uint32_t word_at(std::string_view bytes, uint64_t offset) { return record_at<uint32_t>(bytes, offset).value_or(0); }

uint64_t new_format_offset(std::string_view bytes) {
  if (!bytes.starts_with(old_magic)) return 0;
  const uint64_t end = old_header_size + (word_at(bytes, 12) * old_entry_size);
  return (end + 7) / 8 * 8;
}

}  // namespace

LdCache::LdCache(std::string_view bytes) {
  const uint64_t start = new_format_offset(bytes);
  if (!slice(bytes, start).starts_with(new_magic)) return;
  bytes_ = slice(bytes, start);
  entries_ = Table<Entry>(slice(bytes_, new_header_size, word_at(bytes_, 20) * sizeof(Entry)));

  // Unlike those of strings, the offsets of extensions count from the start of the file.
  const Table<uint32_t> extensions(slice(bytes, word_at(bytes_, 32)));
  if (extensions[0] != extension_magic) return;
  for (size_t i = 0, at = 2; i < extensions[1] && at < extensions.size(); ++i, at += 4) {
    if (extensions[at] == hwcaps_tag) {
      hwcap_names_ = Table<uint32_t>(slice(bytes, extensions[at + 2], extensions[at + 3]));
    }
  }
}

std::optional<size_t> LdCache::rank(const Entry& entry, std::span<const std::string> hwcaps) const {
  // The capability bits of glibc before 2.37 are not decoded: such a copy serves only if there is no plain one.
  if ((entry.hwcap & named_hwcap_bit) == 0) return hwcaps.size() + (entry.hwcap == 0 ? 0 : 1);
  const auto found = std::ranges::find(hwcaps, string_at(bytes_, hwcap_names_[static_cast<uint32_t>(entry.hwcap)]));
  return found == hwcaps.end() ? std::nullopt : std::optional<size_t>(found - hwcaps.begin());
}

std::optional<std::string_view> LdCache::find(std::string_view name, std::string_view architecture,
                                              std::span<const std::string> hwcaps) const {
  const uint32_t flags = architecture == "aarch64" ? 0x0a03 : 0x0303;
  std::optional<std::string_view> best;
  size_t best_rank = SIZE_MAX;
  for (size_t i = 0; i < entries_.size(); ++i) {
    const Entry entry = entries_[i];
    const std::string_view key = slice(bytes_, entry.name, name.size() + 1);
    if (entry.flags != flags || key.size() <= name.size() || key.back() != '\0' || !key.starts_with(name)) continue;
    if (const size_t entry_rank = rank(entry, hwcaps).value_or(SIZE_MAX); entry_rank < best_rank) {
      best = string_at(bytes_, entry.path);
      best_rank = entry_rank;
    }
  }
  return best;
}

}  // namespace kilter
