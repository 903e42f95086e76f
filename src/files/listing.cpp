#include "files/listing.h"

#include "files/path.h"

namespace kilter {

bool exists(const Tree& tree, std::string_view path) {
  return tree.stat(path).kind != FileKind::missing || tree.read_link(path);
}

std::span<const DirectoryEntry> entries_in(const Tree& tree, std::string_view folder, std::string_view prefix) {
  const Directory* listing = tree.list(folder);
  return listing != nullptr ? listing->starting_with(prefix) : std::span<const DirectoryEntry>();
}

std::vector<std::string> files_below(const Tree& tree, std::string_view folder) {
  std::vector<std::string> files;
  for (const DirectoryEntry& entry : entries_in(tree, folder)) {
    const std::string path = join_path(folder, entry.name);
    if (entry.kind != FileKind::directory || tree.read_link(path)) {
      files.push_back(entry.name);
      continue;
    }
    for (const std::string& file : files_below(tree, path)) files.push_back(join_path(entry.name, file));
  }
  return files;
}

}  // namespace kilter
