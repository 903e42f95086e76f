#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/result.h"

namespace kilter {

/// What a path leads to once links are followed. A dangling or looping link is `missing`.
enum class FileKind : uint8_t { missing, file, directory, other };

struct FileInfo {
  FileKind kind = FileKind::missing;
  bool executable = false;
  uint64_t size = 0;
  uint64_t device = 0;
  uint64_t inode = 0;
};

struct DirectoryEntry {
  std::string name;
  FileKind kind = FileKind::missing;
};

class Directory {
 public:
  /// For the constructor: a kind that `resolve` finds out if it is ever asked for. System folders hold thousands of
  /// links, and following each would cost more than the listing.
  static constexpr auto unresolved = static_cast<FileKind>(UINT8_MAX);
  using Resolver = std::function<FileKind(std::string_view name)>;

  explicit Directory(std::vector<DirectoryEntry> entries, Resolver resolve = {});

  /// Sorted by name.
  [[nodiscard]] std::span<const DirectoryEntry> entries() const { return starting_with({}); }
  [[nodiscard]] FileKind find(std::string_view name) const;
  /// The entries whose names start with `prefix`.
  [[nodiscard]] std::span<const DirectoryEntry> starting_with(std::string_view prefix) const;

 private:
  FileKind kind_of(DirectoryEntry& entry) const;

  mutable std::vector<DirectoryEntry> entries_;
  Resolver resolve_;
};

struct ByteRange {
  uint64_t offset = 0;
  uint64_t length = std::numeric_limits<uint64_t>::max();
};

/// How many links Linux follows in one path before it reports a loop.
inline constexpr int most_links = 40;

/// The error that every tree gives for a file that it cannot read.
tl::unexpected<Error> cannot_read(std::string_view path, std::string_view reason);

/// A read-only file system. Paths are absolute. Any thread may call any method.
class Tree {
 public:
  Tree() = default;
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;
  virtual ~Tree() = default;

  /// Null if `path` is no readable directory. Each is listed once, and the result lives as long as the tree.
  [[nodiscard]] virtual const Directory* list(std::string_view path) const = 0;
  [[nodiscard]] virtual FileInfo stat(std::string_view path) const = 0;
  /// The target of a symbolic link, as it is written.
  [[nodiscard]] virtual std::optional<std::string> read_link(std::string_view path) const = 0;
  /// Replaces the contents of `buffer` with those of a regular file, as far as it reaches into `range`.
  virtual Result<void> read_into(std::string_view path, std::string& buffer, ByteRange range) const = 0;
  /// A whole regular file, of which only the parts that are touched get read. It lives as long as the tree.
  [[nodiscard]] virtual Result<std::string_view> map(std::string_view path) const = 0;

  [[nodiscard]] Result<std::string> read(std::string_view path, ByteRange range = {}) const;
  /// Answers from the listing of the parent, which costs no system call the second time.
  [[nodiscard]] FileKind kind(std::string_view path) const;
  /// Like `os.path.realpath`.
  [[nodiscard]] std::string real_path(std::string_view path) const;
};

}  // namespace kilter
