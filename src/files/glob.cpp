#include "files/glob.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "files/path.h"
#include "support/text.h"

namespace kilter {
namespace {

constexpr size_t none = std::string_view::npos;

/// Removes the first character from `text`. UTF-8 sorts as its code points do, so the bytes can stand for one.
std::string_view take_character(std::string_view& text) {
  size_t length = 1;
  while (length < text.size() && (static_cast<uint8_t>(text[length]) & 0xc0U) == 0x80U) ++length;
  return std::exchange(text, text.substr(length)).substr(0, length);
}

bool is_in_set(std::string_view character, std::string_view set) {
  while (!set.empty()) {
    const std::string_view low = take_character(set);
    std::string_view high = low;
    if (set.size() > 1 && set.front() == '-') {
      set.remove_prefix(1);
      high = take_character(set);
    }
    if (low <= character && character <= high) return true;
  }
  return false;
}

/// Removes one item, which is not a star, from `pattern`, and tells whether it accepts `character`.
bool take_item(std::string_view& pattern, std::string_view character) {
  if (pattern.front() == '[') {
    const bool negated = pattern.starts_with("[!");
    const size_t first = negated ? 2 : 1;
    if (const size_t close = pattern.find(']', first + 1); close != none) {
      const std::string_view set = pattern.substr(first, close - first);
      pattern.remove_prefix(close + 1);
      return is_in_set(character, set) != negated;
    }
  }
  const std::string_view item = take_character(pattern);
  return item == "?" || item == character;
}

void add_matches(const Tree& tree, const std::string& folder, std::string_view part, std::vector<std::string>& found) {
  const size_t wildcard = part.find_first_of("*?[");
  if (wildcard == none) {
    std::string path = join_path(folder, part);
    if (tree.kind(path) != FileKind::missing || tree.read_link(path)) found.push_back(std::move(path));
    return;
  }
  const Directory* listing = tree.list(folder);
  if (listing == nullptr) return;
  for (const DirectoryEntry& entry : listing->starting_with(part.substr(0, wildcard))) {
    const bool hidden = entry.name.starts_with('.') && !part.starts_with('.');
    if (!hidden && matches_pattern(entry.name, part)) found.push_back(join_path(folder, entry.name));
  }
}

}  // namespace

bool matches_pattern(std::string_view name, std::string_view pattern) {
  // Only the latest star ever needs to take more, which keeps the worst case quadratic.
  bool has_star = false;
  std::string_view name_at_star;
  std::string_view pattern_after_star;
  while (!name.empty()) {
    if (pattern.starts_with('*')) {
      pattern.remove_prefix(1);
      has_star = true;
      name_at_star = name;
      pattern_after_star = pattern;
    } else if (pattern.empty() || !take_item(pattern, take_character(name))) {
      if (!has_star) return false;
      take_character(name_at_star);
      name = name_at_star;
      pattern = pattern_after_star;
    }
  }
  return pattern.find_first_not_of('*') == none;
}

std::vector<std::string> glob(const Tree& tree, std::string_view absolute_pattern) {
  const size_t start = absolute_pattern.rfind('/', absolute_pattern.find_first_of("*?[")) + 1;
  if (start == 0) return {};
  std::vector<std::string> paths{std::string(absolute_pattern.substr(0, start))};
  for (const std::string_view part : split(absolute_pattern.substr(start), '/')) {
    for (const std::string& folder : std::exchange(paths, {})) add_matches(tree, folder, part, paths);
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace kilter
