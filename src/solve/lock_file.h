#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "files/tree.h"
#include "packaging/requirement.h"
#include "solve/release.h"

// Locks as files: pylock.toml of PEP 751, requirements with hashes, and the TPU runtimes beside either.

namespace kilter {

/// The libtpu that one framework gets for itself.
struct LockedRuntime {
  std::string framework;  // its distribution
  Release release;
};

struct Lock {
  Solution releases;
  std::vector<LockedRuntime> runtimes;
  /// Such as "3.12". Empty to allow any.
  std::string python_version;
  /// Whether the releases were installed aside and checked, and not only read.
  bool is_checked = false;
  /// Each becomes a line of comment at the top.
  std::vector<std::string> comments;
  /// Lines such as `--index-url URL`, for a requirements file.
  std::vector<std::string> index_lines;
};

enum class LockFormat : uint8_t { pylock, requirements };

/// By the file's name. Installers take a TOML file for a lock only under a name that PEP 751 allows.
Result<LockFormat> lock_format(std::string_view path);

/// What picks one file for each package of a lock that offers several.
struct LockTarget {
  WheelPlatform platform;
  MarkerValues markers;
  /// If a package is here, only its files with these digests count.
  std::multimap<std::string, std::string, std::less<>> hashes;
  /// Those to take of a lock that has extras.
  std::vector<std::string> extras;
};

/// The releases for a target in the pylock.toml at `path`, which is absolute.
Result<Solution> parse_pylock(std::string_view text, const std::string& path, const LockTarget& target);
/// The Python that the text of a lock is for, such as "3.12". Empty if it does not name just one.
std::string python_of_lock(std::string_view text);
/// The text of a lock at `path`. Paths in its folder are written relative to it.
std::string render_lock(const Lock& lock, LockFormat format, std::string_view path);
/// Writes the lock, and writes or removes the file of runtimes beside it.
Result<void> write_lock(const Lock& lock, const std::string& path);

std::string runtimes_path(std::string_view lock_path);
/// Those beside a lock of either format. None if it has no such file.
Result<std::vector<LockedRuntime>> read_runtimes(const Tree& tree, std::string_view lock_path);

/// The `dependencies` of a pyproject.toml, with those of the extras that are named.
Result<std::vector<Requirement>> parse_project_requirements(std::string_view text, const std::string& path,
                                                            std::span<const std::string> extras);

}  // namespace kilter
