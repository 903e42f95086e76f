#include "files/path.h"

#include <algorithm>
#include <vector>

#include "support/text.h"

namespace kilter {

std::string join_path(std::string_view folder, std::string_view name) {
  if (folder.empty() || name.starts_with('/')) return std::string(name);
  std::string path;
  path.reserve(folder.size() + 1 + name.size());
  path += folder;
  if (!folder.ends_with('/')) path += '/';
  path += name;
  return path;
}

std::string_view parent_path(std::string_view path) {
  const std::string_view head = path.substr(0, path.rfind('/') + 1);
  const size_t last = head.find_last_not_of('/');
  return last == std::string_view::npos ? head : head.substr(0, last + 1);
}

std::string_view base_name(std::string_view path) { return after_last(path, '/'); }

std::string normal_path(std::string_view path) {
  // POSIX leaves the meaning of exactly two leading slashes open, so Python keeps them.
  const size_t slashes = std::min(path.find_first_not_of('/'), path.size());
  std::string normal(slashes > 2 ? 1 : slashes, '/');
  std::vector<std::string_view> kept;
  for (const std::string_view part : split(path, '/')) {
    if (part.empty() || part == ".") continue;
    if (part == ".." && !kept.empty() && kept.back() != "..") {
      kept.pop_back();
    } else if (part != ".." || slashes == 0) {
      kept.push_back(part);
    }
  }
  for (const std::string_view part : kept) normal.append(part).push_back('/');
  if (!kept.empty()) normal.pop_back();
  return normal.empty() ? "." : normal;
}

bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (path.size() == folder.size() || folder.ends_with('/') || path[folder.size()] == '/');
}

std::string_view path_below(std::string_view path, std::string_view folder) {
  path.remove_prefix(folder.size());
  return path.starts_with('/') ? path.substr(1) : path;
}

}  // namespace kilter
