// Finds what is installed from the names of files alone, so that opening an environment reads almost nothing.

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "environment/discovery.h"
#include "files/path.h"
#include "support/text.h"

namespace kilter {
namespace {

using Identities = std::vector<DistributionIdentity>;

std::string_view without_extension(std::string_view name) { return name.substr(0, name.rfind('.')); }

/// `stem` is such as numpy-1.26.4 or six-1.16.0-py3.8.
DistributionIdentity identify(const Tree& tree, std::string_view stem, DistributionIdentity identity) {
  const std::vector<std::string_view> parts = split(stem, '-');
  identity.name = normalize_name(parts[0]);
  if (parts.size() > 1 && Version::parse(parts[1])) {
    identity.version = parts[1];
  } else if (const Distribution probe(tree, identity); probe.metadata()) {
    identity.name = normalize_name(probe.metadata()->name);
    identity.version = probe.metadata()->version;
  }
  return identity;
}

void scan_folder(const Tree& tree, const std::string& site, Identities& found, std::vector<std::string>& egg_links) {
  const Directory* listing = tree.list(site);
  if (listing == nullptr) return;
  for (const DirectoryEntry& entry : listing->entries()) {
    // pip renames what it is replacing to start with a tilde, and leaves it there if it is interrupted.
    if (entry.name.starts_with('~') || entry.name.starts_with('-') || entry.name.starts_with('.')) continue;
    const auto add = [&](std::string_view named, DistributionFormat format) {
      found.push_back(identify(tree, without_extension(named),
                               {.site = site, .info_path = join_path(site, entry.name), .format = format}));
    };
    if (entry.name.ends_with(".dist-info")) add(entry.name, DistributionFormat::dist_info);
    if (entry.name.ends_with(".egg-info")) add(entry.name, DistributionFormat::egg_info);
    if (entry.name == "EGG-INFO" && site.ends_with(".egg")) add(base_name(site), DistributionFormat::egg_info);
    if (entry.name.ends_with(".egg-link")) egg_links.push_back(join_path(site, entry.name));
  }
}

void attach_egg_link(const Tree& tree, const std::string& link, Identities& found) {
  const std::string text = tree.read(link).value_or("");
  const std::string source = normal_path(join_path(parent_path(link), trim(before(text, '\n'))));
  const std::string name = normalize_name(without_extension(base_name(link)));
  const auto linked = std::ranges::find_if(
      found, [&](const DistributionIdentity& identity) { return identity.name == name && identity.site == source; });
  if (linked != found.end()) {
    linked->egg_link = link;
  } else if (tree.stat(source).kind == FileKind::missing) {
    found.push_back(
        {.name = name, .site = source, .info_path = link, .format = DistributionFormat::egg_link, .egg_link = link});
  }
}

/// Records are named NAME-VERSION-BUILD.json, and only the name may hold dashes.
Identities list_conda_packages(const Tree& tree, std::string_view prefix, const std::string& site) {
  const std::string folder = join_path(prefix, "conda-meta");
  const Directory* listing = tree.list(folder);
  if (listing == nullptr) return {};
  Identities packages;
  for (const DirectoryEntry& entry : listing->entries()) {
    if (!entry.name.ends_with(".json") || std::ranges::count(entry.name, '-') < 2) continue;
    const std::string_view stem = std::string_view(entry.name).substr(0, entry.name.rfind('-'));
    const std::string path = join_path(folder, entry.name);
    packages.push_back({.name = normalize_name(stem.substr(0, stem.rfind('-'))),
                        .version = std::string(after_last(stem, '-')),
                        .site = site,
                        .info_path = path,
                        .format = DistributionFormat::conda,
                        .conda_record = path});
  }
  return packages;
}

/// Conda's name may differ (pytorch for torch) or belong to something else (brotli is the C library, and matplotlib
/// holds nothing). Records are large, so one is read only where names and versions leave a doubt.
Identities::iterator find_conda_package(const Tree& tree, const DistributionIdentity& python, Identities& packages) {
  const std::optional<Version> version = Version::parse(python.version);
  if (!version) return packages.end();
  const std::string first_number = std::to_string(version->part(0));
  std::vector<Identities::iterator> candidates;
  for (auto package = packages.begin(); package != packages.end(); ++package) {
    if (!package->version.starts_with(first_number)) continue;
    const std::optional<Version> other = Version::parse(package->version);
    if (other && other->base_version() == version->base_version()) candidates.push_back(package);
  }
  const auto is_akin = [&](Identities::iterator package) { return contains(package->name, python.name); };
  const auto unrelated = std::ranges::stable_partition(candidates, is_akin);
  if (unrelated.begin() - candidates.begin() == 1 && candidates[0]->name == python.name) return candidates[0];
  const auto found = std::ranges::find_if(candidates, [&](Identities::iterator package) {
    return Distribution(tree, *package).may_list(base_name(python.info_path));
  });
  return found == candidates.end() ? packages.end() : *found;
}

void merge_conda_packages(const Tree& tree, const PythonInstallation& python, Identities& found) {
  const std::string site = python.standard_library + "/site-packages";
  Identities packages = list_conda_packages(tree, python.base_prefix, site);
  for (DistributionIdentity& identity : found) {
    if (packages.empty() || !is_within(identity.site, python.base_prefix)) continue;
    const auto package = find_conda_package(tree, identity, packages);
    if (package == packages.end()) continue;
    identity.conda_record = package->conda_record;
    packages.erase(package);
  }
  std::ranges::move(packages, std::back_inserter(found));
}

}  // namespace

std::vector<std::unique_ptr<Distribution>> find_distributions(const Tree& tree, const Environment& environment) {
  Identities found;
  std::vector<std::string> egg_links;
  // On Fedora a virtual environment's site-packages is on the path twice, through lib64 and lib.
  std::set<std::pair<uint64_t, uint64_t>> seen;
  for (const PathEntry& entry : environment.search_path) {
    const FileInfo info = tree.stat(entry.path);
    if (seen.emplace(info.device, info.inode).second) scan_folder(tree, entry.path, found, egg_links);
  }
  for (const std::string& link : egg_links) attach_egg_link(tree, link, found);
  merge_conda_packages(tree, environment.python, found);

  std::vector<std::unique_ptr<Distribution>> distributions;
  distributions.reserve(found.size());
  for (DistributionIdentity& identity : found)
    distributions.push_back(std::make_unique<Distribution>(tree, std::move(identity)));
  return distributions;
}

}  // namespace kilter
