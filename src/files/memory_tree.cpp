#include "files/memory_tree.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "files/path.h"

namespace kilter {

MemoryTree::MemoryTree() { by_path_["/"] = &nodes_.emplace_back(Node{.kind = FileKind::directory}); }

void MemoryTree::add_file(std::string_view path, std::string contents) {
  add(path, {.kind = FileKind::file, .contents = std::move(contents)});
}

void MemoryTree::add_link(std::string_view path, std::string target) { add(path, {.link = std::move(target)}); }

void MemoryTree::add_directory(std::string_view path) {
  const std::string real = real_path(path);
  if (stat_at(real).kind != FileKind::directory) add(real, {.kind = FileKind::directory});
}

void MemoryTree::add(std::string_view path, Node node) {
  const std::string folder = real_path(parent_path(path));
  add_directory(folder);
  by_path_.at(folder)->names.emplace(base_name(path));
  by_path_[join_path(folder, base_name(path))] = &nodes_.emplace_back(std::move(node));
  forget();
}

const MemoryTree::Node* MemoryTree::find(const std::string& real) const {
  const auto found = by_path_.find(real);
  return found == by_path_.end() ? nullptr : found->second;
}

std::optional<std::string> MemoryTree::link_at(const std::string& real) const {
  const Node* node = find(real);
  return node != nullptr ? node->link : std::nullopt;
}

FileInfo MemoryTree::stat_at(const std::string& real) const {
  const Node* node = find(real);
  if (node == nullptr) return {};
  return {.kind = node->kind,
          .executable = true,
          .size = node->contents.size(),
          .device = reinterpret_cast<uintptr_t>(this),
          .inode = reinterpret_cast<uintptr_t>(node)};
}

std::set<std::string> MemoryTree::names_at(const std::string& real_folder) const {
  return by_path_.at(real_folder)->names;
}

Result<void> MemoryTree::read_at(const std::string& real_file, std::string& buffer, ByteRange range) const {
  const std::string& contents = by_path_.at(real_file)->contents;
  buffer.assign(contents, std::min<uint64_t>(range.offset, contents.size()), range.length);
  return {};
}

Result<std::string_view> MemoryTree::map_at(const std::string& real_file) const {
  return by_path_.at(real_file)->contents;
}

}  // namespace kilter
