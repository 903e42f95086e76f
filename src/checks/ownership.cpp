#include "checks/ownership.h"

#include <algorithm>

#include "files/path.h"
#include "support/text.h"

namespace kilter {

const Distribution* owner_of(const Environment& environment, std::string_view path) {
  if (!path.starts_with('/')) return nullptr;
  const std::vector<const Distribution*> owners = environment.owners(path);
  return owners.empty() ? nullptr : owners.front();
}

std::string top_level_path(const Environment& environment, std::string_view path) {
  std::string_view deepest;
  for (const PathEntry& entry : environment.search_path) {
    if (path.size() > entry.path.size() && is_within(path, entry.path) && entry.path.size() > deepest.size()) {
      deepest = entry.path;
    }
  }
  return deepest.empty() ? std::string() : join_path(deepest, before(path.substr(deepest.size() + 1), '/'));
}

void add_packages(Finding& finding, std::initializer_list<const Distribution*> distributions) {
  constexpr size_t most_packages = 6;
  for (const Distribution* distribution : distributions) {
    const bool is_new = distribution != nullptr && std::ranges::count(finding.packages, distribution->name) == 0;
    if (is_new && finding.packages.size() < most_packages) finding.packages.push_back(distribution->name);
  }
}

}  // namespace kilter
