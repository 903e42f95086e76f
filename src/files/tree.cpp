#include "files/tree.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "files/path.h"
#include "support/text.h"

namespace kilter {
namespace {

std::string_view name_of(const DirectoryEntry& entry) { return entry.name; }

std::string follow_links(const Tree& tree, std::string real, std::string_view path, int& links_left) {
  if (path.starts_with('/')) real.assign(1, '/');
  for (const std::string_view part : split(path, '/')) {
    if (part.empty() || part == ".") continue;
    if (part == "..") {
      real.resize(parent_path(real).size());
      continue;
    }
    std::string next = join_path(real, part);
    const std::optional<std::string> target = links_left > 0 ? tree.read_link(next) : std::nullopt;
    real = target ? follow_links(tree, real, *target, --links_left) : std::move(next);
  }
  return real;
}

}  // namespace

Directory::Directory(std::vector<DirectoryEntry> entries, Resolver resolve)
    : entries_(std::move(entries)), resolve_(std::move(resolve)) {
  std::ranges::sort(entries_, {}, name_of);
}

FileKind Directory::kind_of(DirectoryEntry& entry) const {
  const std::atomic_ref<FileKind> kind(entry.kind);
  FileKind known = kind.load();
  if (known == unresolved) kind.compare_exchange_strong(known, resolve_(entry.name));
  return kind.load();
}

FileKind Directory::find(std::string_view name) const {
  const auto found = std::ranges::lower_bound(entries_, name, {}, name_of);
  return found != entries_.end() && found->name == name ? kind_of(*found) : FileKind::missing;
}

std::span<const DirectoryEntry> Directory::starting_with(std::string_view prefix) const {
  const auto found = std::ranges::equal_range(
      entries_, prefix, {}, [&](const DirectoryEntry& entry) { return name_of(entry).substr(0, prefix.size()); });
  if (resolve_) {
    for (DirectoryEntry& entry : found) kind_of(entry);
  }
  return {found.begin(), found.end()};
}

tl::unexpected<Error> cannot_read(std::string_view path, std::string_view reason) {
  return fail(std::string("cannot read ").append(path).append(": ").append(reason));
}

Result<std::string> Tree::read(std::string_view path, ByteRange range) const {
  // Far above any notebook with its outputs, or any list of files.
  constexpr uint64_t largest = uint64_t{256} << 20U;
  if (range.length > largest && stat(path).size > range.offset + largest)
    return cannot_read(path, "it is larger than 256 MiB");
  std::string contents;
  return read_into(path, contents, range).map([&] { return std::move(contents); });
}

FileKind Tree::kind(std::string_view path) const {
  const std::string_view name = base_name(path);
  const std::string_view folder = parent_path(path);
  if (name.empty() || name == "." || name == ".." || folder.empty()) return stat(path).kind;
  if (const Directory* listing = list(folder)) return listing->find(name);
  // A folder may allow a search and yet refuse a listing, as home folders on shared machines do.
  return kind(folder) == FileKind::directory ? stat(path).kind : FileKind::missing;
}

std::string Tree::real_path(std::string_view path) const {
  int links_left = most_links;
  return follow_links(*this, "/", path, links_left);
}

}  // namespace kilter
