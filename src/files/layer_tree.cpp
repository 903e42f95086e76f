#include "files/layer_tree.h"

#include "files/path.h"
#include "support/text.h"

namespace kilter {
namespace {

using Kind = TarEntry::Kind;

constexpr std::string_view whiteout_prefix = ".wh.";
constexpr std::string_view opaque_marker = ".wh..wh..opq";

bool is_whiteout(const TarEntry& entry) { return base_name(entry.path).starts_with(whiteout_prefix); }

FileKind file_kind(Kind kind) {
  if (kind == Kind::directory) return FileKind::directory;
  return kind == Kind::file ? FileKind::file : FileKind::other;
}

}  // namespace

LayerTree::LayerTree() : root_(&nodes_.emplace_back()) {}

Result<void> LayerTree::add_layer(std::span<const TarEntry> entries) {
  entry_count_ += entries.size();
  if (entry_count_ > most_tar_members) return too_many_members();
  // Wherever a whiteout stands in its layer, it applies only to those before.
  for (const TarEntry& entry : entries) {
    if (is_whiteout(entry)) remove_whited_out(entry.path);
  }
  for (const TarEntry& entry : entries) {
    if (is_whiteout(entry) || entry.path == "/") continue;
    if (const Result<void> added = add(entry); !added) return added;
    // One name may imply thousands of folders.
    if (nodes_.size() > most_tar_members) return too_many_members();
  }
  forget();
  return {};
}

void LayerTree::remove_whited_out(std::string_view marker) {
  // A folder that replaces a link is marked opaque, which must not empty the link's target.
  Node* folder = find(parent_path(marker));
  if (folder == nullptr) return;
  const std::string_view name = base_name(marker);
  if (name == opaque_marker) {
    folder->children.clear();
  } else {
    folder->children.erase(std::string(name.substr(whiteout_prefix.size())));
  }
}

Result<void> LayerTree::add(const TarEntry& entry) {
  Node* folder = make_folder(parent_path(entry.path));
  if (folder == nullptr) return fail(entry.path + " lies below something that is no folder");
  Node* original = nullptr;
  if (entry.kind == Kind::hard_link) {
    const Node* beside = make_folder(parent_path(entry.target));
    if (beside != nullptr && beside->children.contains(base_name(entry.target))) {
      original = beside->children.find(base_name(entry.target))->second;
    }
    if (original == nullptr || original->kind == Kind::directory) {
      return fail(entry.path + " is a hard link to " + entry.target + ", which is no file");
    }
  }
  Node*& node = folder->children[std::string(base_name(entry.path))];
  if (node != nullptr && node->kind == Kind::directory && entry.kind == Kind::directory) return {};
  node = original != nullptr ? original
                             : &nodes_.emplace_back(Node{entry.kind, entry.executable, entry.target, entry.contents});
  return {};
}

LayerTree::Node* LayerTree::find(std::string_view path) const {
  Node* node = root_;
  while (!(path = trim(path, "/")).empty()) {
    const std::string_view name = before(path, '/');
    const auto child = node->children.find(name);
    if (child == node->children.end()) return nullptr;
    node = child->second;
    path.remove_prefix(name.size());
  }
  return node;
}

LayerTree::Node* LayerTree::make_folder(std::string_view path) {
  if (Node* known = find(path); known != nullptr && known->kind == Kind::directory) return known;
  Node* node = root_;
  for (const std::string_view name : split(path, '/')) {
    Node* next = make_below(node, name);
    if (next == nullptr) {
      forget();
      next = make_below(root_, real_path({path.begin(), name.end()}));
    }
    if (next == nullptr) return nullptr;
    node = next;
  }
  return node;
}

LayerTree::Node* LayerTree::make_below(Node* folder, std::string_view path) {
  for (const std::string_view name : split(path, '/')) {
    if (name.empty()) continue;
    Node*& child = folder->children[std::string(name)];
    if (child == nullptr) child = &nodes_.emplace_back();
    if (child->kind != Kind::directory) return nullptr;
    folder = child;
  }
  return folder;
}

Result<Extent> LayerTree::contents_of(std::string_view path) const {
  return contents_at(real_path(path)).or_else([&](const Error&) -> Result<Extent> {
    return fail("it has no file " + std::string(path_below(path, "/")));
  });
}

Result<Extent> LayerTree::contents_at(const std::string& real) const {
  const Node* node = find(real);
  if (node == nullptr || !node->contents.file) return cannot_read(real, "its contents are not stored in one piece");
  return node->contents;
}

std::optional<std::string> LayerTree::link_at(const std::string& real) const {
  const Node* node = find(real);
  return node != nullptr && node->kind == Kind::symbolic_link ? std::optional(node->target) : std::nullopt;
}

FileInfo LayerTree::stat_at(const std::string& real) const {
  const Node* node = find(real);
  if (node == nullptr) return {};
  return {.kind = file_kind(node->kind),
          .executable = node->executable,
          .size = node->contents.size,
          .device = reinterpret_cast<uintptr_t>(this),
          .inode = reinterpret_cast<uintptr_t>(node)};
}

std::set<std::string> LayerTree::names_at(const std::string& real_folder) const {
  std::set<std::string> names;
  for (const auto& [name, node] : find(real_folder)->children) names.insert(names.end(), name);
  return names;
}

Result<void> LayerTree::read_at(const std::string& real_file, std::string& buffer, ByteRange range) const {
  return contents_at(real_file).and_then([&](const Extent& contents) { return contents.read_into(buffer, range); });
}

Result<std::string_view> LayerTree::map_at(const std::string& real_file) const {
  return contents_at(real_file).and_then([](const Extent& contents) { return contents.map(); });
}

}  // namespace kilter
