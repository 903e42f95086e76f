#include "files/virtual_tree.h"

#include <climits>
#include <utility>
#include <vector>

#include "files/path.h"

namespace kilter {

std::optional<std::string> VirtualTree::resolve(std::string_view path, int& links_left) const {
  if (!path.starts_with('/') || path.size() >= PATH_MAX) return std::nullopt;
  if (parent_path(path) == path) return "/";
  std::optional<std::string> folder = resolve_folder(parent_path(path), links_left);
  const std::string_view name = base_name(path);
  if (!folder || name.empty() || name == ".") return folder;
  if (name == "..") return std::string(parent_path(*folder));
  std::string real = join_path(*folder, name);
  const std::optional<std::string> target = link_at(real);
  if (!target) return real;
  return links_left-- > 0 ? resolve(join_path(*folder, *target), links_left) : std::nullopt;
}

std::optional<std::string> VirtualTree::resolve_folder(std::string_view path, int& links_left) const {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = real_folders_.find(path); known != real_folders_.end()) return known->second;
  }
  std::optional<std::string> real = resolve(path, links_left);
  if (!real || stat_at(*real).kind != FileKind::directory) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  real_folders_.emplace(path, *real);
  return real;
}

Result<std::string> VirtualTree::resolve_file(std::string_view path) const {
  int links_left = most_links;
  std::optional<std::string> real = resolve(path, links_left);
  const FileKind found = real ? stat_at(*real).kind : FileKind::missing;
  if (!real || found == FileKind::missing) return cannot_read(path, "No such file or directory");
  if (found != FileKind::file) return cannot_read(path, "not a regular file");
  return *std::move(real);
}

const Directory* VirtualTree::list(std::string_view path) const {
  int links_left = most_links;
  const std::optional<std::string> real = resolve_folder(path, links_left);
  if (!real) return nullptr;
  const std::scoped_lock lock(mutex_);
  const Directory*& listing = listings_[*real];
  if (listing == nullptr) {
    std::vector<DirectoryEntry> entries;
    for (const std::string& name : names_at(*real)) entries.push_back({name, Directory::unresolved});
    listing = &directories_.emplace_back(std::move(entries), [this, folder = *real](std::string_view name) {
      return stat(join_path(folder, name)).kind;
    });
  }
  return listing;
}

FileInfo VirtualTree::stat(std::string_view path) const {
  int links_left = most_links;
  const std::optional<std::string> real = resolve(path, links_left);
  return real ? stat_at(*real) : FileInfo{};
}

std::optional<std::string> VirtualTree::read_link(std::string_view path) const {
  int links_left = most_links;
  const std::optional<std::string> folder = resolve_folder(parent_path(path), links_left);
  const std::string_view name = base_name(path);
  if (!folder || name.empty() || name == "." || name == "..") return std::nullopt;
  return link_at(join_path(*folder, name));
}

Result<void> VirtualTree::read_into(std::string_view path, std::string& buffer, ByteRange range) const {
  return resolve_file(path).and_then([&](const std::string& real) { return read_at(real, buffer, range); });
}

Result<std::string_view> VirtualTree::map(std::string_view path) const {
  return resolve_file(path).and_then([&](const std::string& real) { return map_at(real); });
}

void VirtualTree::forget() {
  real_folders_.clear();
  listings_.clear();
}

}  // namespace kilter
