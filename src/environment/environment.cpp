#include "environment/environment.h"

#include <algorithm>
#include <utility>

#include "environment/digest.h"
#include "environment/discovery.h"
#include "files/path.h"
#include "support/text.h"

namespace kilter {
namespace {

std::vector<Claim> claims_as_spelt(const Environment& environment, const std::string& path) {
  const bool in_base = is_within(path, environment.python.base_prefix);
  std::vector<Claim> claims;
  for (const auto& distribution : environment.distributions) {
    // Outside its site-packages, a wheel writes only below the prefix: three folders up.
    const std::string_view prefix = parent_path(parent_path(parent_path(distribution->site)));
    if (!(distribution->is_conda_only() ? in_base : is_within(path, prefix))) continue;
    if (const RecordedFile* file = distribution->find_file(path)) claims.push_back({distribution.get(), file});
  }
  return claims;
}

/// Other spellings of `path`, which may have been reached through a link such as lib64, or be a link itself.
std::vector<std::string> other_spellings(const Tree& tree, const Environment& environment, std::string_view path) {
  std::vector<std::string_view> roots;
  for (const auto& distribution : environment.distributions) {
    if (std::ranges::count(roots, distribution->site) == 0) roots.emplace_back(distribution->site);
  }
  roots.emplace_back(environment.python.base_prefix);
  const std::string in_real_folder = join_path(tree.real_path(parent_path(path)), base_name(path));
  std::vector<std::string> spellings;
  for (const std::string& real : {in_real_folder, tree.real_path(path)}) {
    for (const std::string_view root : roots) {
      const std::string real_root = tree.real_path(root);
      if (!is_within(real, real_root)) continue;
      std::string spelling = join_path(root, path_below(real, real_root));
      if (spelling != path && std::ranges::count(spellings, spelling) == 0) spellings.push_back(std::move(spelling));
    }
  }
  return spellings;
}

void put_survivor_first(const Tree& tree, std::string_view path, std::vector<Claim>& claims) {
  const uint64_t size = tree.stat(path).size;
  const auto others =
      std::ranges::stable_partition(claims, [&](const Claim& claim) { return claim.file->size == size; });
  const std::span<Claim> tied(claims.begin(), others.begin());
  if (std::ranges::all_of(tied, [&](const Claim& claim) { return claim.file->hash == tied[0].file->hash; })) return;
  std::ranges::stable_partition(tied,
                                [&](const Claim& claim) { return has_recorded_hash(tree, path, *claim.file) == true; });
}

bool has_module_at(const Distribution& distribution, std::string_view folder, std::string_view path) {
  if (!is_within(path, folder)) return false;
  const std::string_view top = before(before(path_below(path, folder), '/'), '.');
  return std::ranges::count(distribution.top_level_modules(), top) != 0;
}

bool owns_unlisted(const Distribution& distribution, std::string_view path) {
  if (distribution.is_conda_only()) return false;
  if (const std::optional<std::string>& source = distribution.editable_source()) {
    return has_module_at(distribution, *source, path) || has_module_at(distribution, *source + "/src", path);
  }
  return is_within(path, distribution.site) && !distribution.keeps_list() &&
         has_module_at(distribution, distribution.site, path);
}

}  // namespace

const Distribution* Environment::find_distribution(std::string_view name) const {
  const std::string normal = normalize_name(name);
  const auto found = std::ranges::find_if(distributions, [&](const auto& distribution) {
    return distribution->name == normal && distribution->is_visible();
  });
  return found == distributions.end() ? nullptr : found->get();
}

std::vector<Claim> Environment::claims(std::string_view path) const {
  if (distributions.empty()) return {};
  const Tree& tree = distributions.front()->tree();
  const std::string normal = normal_path(path);
  std::vector<Claim> found = claims_as_spelt(*this, normal);
  if (found.empty()) {
    for (const std::string& spelling : other_spellings(tree, *this, path)) {
      if (found.empty() && spelling != normal) found = claims_as_spelt(*this, spelling);
    }
  }
  if (found.size() > 1) put_survivor_first(tree, found[0].owner->path_of(*found[0].file), found);
  return found;
}

std::vector<const Distribution*> Environment::owners(std::string_view path) const {
  std::vector<const Distribution*> found;
  for (const Claim& claim : claims(path)) found.push_back(claim.owner);
  if (!found.empty()) return found;
  const std::string normal = normal_path(path);
  for (const auto& distribution : distributions) {
    if (owns_unlisted(*distribution, normal)) found.push_back(distribution.get());
  }
  // Several share a namespace such as `google`, and nothing tells whose file this is.
  if (found.size() > 1) found.clear();
  return found;
}

MarkerValues Environment::marker_values() const {
  const std::string version = "3." + std::to_string(python.minor_version);
  MarkerValues values{{"os_name", "posix"},
                      {"sys_platform", "linux"},
                      {"platform_system", "Linux"},
                      {"platform_machine", python.architecture},
                      {"implementation_name", "cpython"},
                      {"platform_python_implementation", "CPython"},
                      {"python_version", version}};
  if (python.micro_version) {
    values["python_full_version"] = values["implementation_version"] =
        version + "." + std::to_string(*python.micro_version);
  }
  return values;
}

Result<std::string> installation_site(const Environment& environment) {
  const auto site = std::ranges::find(environment.search_path, PathOrigin::site, &PathEntry::origin);
  if (site == environment.search_path.end()) return fail(environment.python.prefix + " has no site-packages");
  return site->path;
}

Result<Environment> open_environment(const Tree& tree, const Machine& machine, std::string_view python) {
  const Result<Choice> choice = choose_interpreter(tree, machine, python);
  if (!choice) return tl::unexpected(choice.error());
  const Result<Layout> layout = read_layout(tree, machine, choice->executable);
  if (!layout) return tl::unexpected(layout.error());
  Environment environment{.python = layout->python, .chosen_by = choice->chosen_by, .kind = layout->kind};
  run_site(tree, machine, *layout, environment);
  environment.distributions = find_distributions(tree, environment);
  return environment;
}

}  // namespace kilter
