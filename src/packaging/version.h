#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kilter {

/// A PEP 440 version, such as 2.4.0rc1+cu121.
struct Version {
  struct Prerelease {
    std::string phase;  // "a", "b" or "rc"
    uint64_t number = 0;

    auto operator<=>(const Prerelease&) const = default;
  };

  uint64_t epoch = 0;
  std::vector<uint64_t> release;
  std::optional<Prerelease> pre;
  std::optional<uint64_t> post;
  std::optional<uint64_t> dev;
  std::string local;  // normalised; empty if there is none

  /// Nothing if `text` is no version, or has a number that does not fit in 64 bits.
  static std::optional<Version> parse(std::string_view text);

  /// The normal spelling.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool is_prerelease() const { return pre || dev; }
  /// Only the epoch and the release.
  [[nodiscard]] Version base_version() const { return {.epoch = epoch, .release = release}; }
  /// Without the local part.
  [[nodiscard]] Version public_version() const { return {epoch, release, pre, post, dev}; }
  /// One number of the release, which is 0 past its end.
  [[nodiscard]] uint64_t part(size_t index) const { return index < release.size() ? release[index] : 0; }

  std::weak_ordering operator<=>(const Version& other) const;
  bool operator==(const Version& other) const { return std::is_eq(*this <=> other); }
};

}  // namespace kilter
