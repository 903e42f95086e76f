#include "solve/installed.h"

#include <algorithm>
#include <set>

#include "solve/change/change.h"
#include "solve/problem_files.h"
#include "support/text.h"

namespace kilter {
namespace {

/// A local part tells it from the index's wheel of the same version, and changes no comparison.
Version stand_in_version(Version version) {
  if (version.local.empty()) version.local = "installed";
  return version;
}

using Extras = std::set<std::pair<std::string, std::string>>;

Extras extras_in_use(const Environment& environment, const Solution& releases) {
  Extras extras;
  for (const Release& release : releases) {
    for (const Requirement& requirement : environment.find_distribution(release.name)->requirements()) {
      for (const std::string& extra : requirement.extras) extras.emplace(requirement.name, extra);
    }
  }
  return extras;
}

/// An extra that nothing installed asks for matters only if the user does, and then as it is declared.
bool is_dormant(const Requirement& requirement, const std::string& owner, const Extras& in_use) {
  const std::vector<std::string> extras =
      requirement.marker ? requirement.marker->extras() : std::vector<std::string>();
  return !extras.empty() &&
         std::ranges::none_of(extras, [&](const auto& one) { return in_use.contains({owner, one}); });
}

/// Empty if the requirement is to be left out.
std::string restate(Requirement requirement, const Solution& releases, bool must_hold) {
  const Release* present = find_release(releases, requirement.name);
  if (must_hold && present == nullptr) return {};
  if (present != nullptr) requirement.url.clear();
  if (must_hold && !requirement.specifiers.contains(present->version)) requirement.specifiers = {};
  // uv takes an address only from what it is given directly.
  if (!requirement.url.empty()) return {};
  return requirement.text() + (requirement.marker ? " ; " + requirement.marker->text() : "");
}

std::vector<std::string> find_roots(const Environment& environment, const Solution& releases) {
  const MarkerValues values = environment.marker_values();
  std::map<std::string, std::vector<std::string>> brings;
  std::set<std::string> brought;
  for (const Release& release : releases) {
    for (const Requirement& requirement : environment.find_distribution(release.name)->requirements()) {
      if (!requirement.applies(values)) continue;
      brings[release.name].push_back(requirement.name);
      brought.insert(requirement.name);
    }
  }
  std::vector<std::string> roots;
  std::set<std::string> reached;
  // The second pass finds those that only bring each other in.
  for (const bool is_second_pass : {false, true}) {
    for (const Release& release : releases) {
      if (reached.contains(release.name) || (!is_second_pass && brought.contains(release.name))) continue;
      roots.push_back(release.name);
      for (std::vector open{release.name}; !open.empty();) {
        const std::string name = open.back();
        open.pop_back();
        if (reached.insert(name).second) std::ranges::copy(brings[name], std::back_inserter(open));
      }
    }
  }
  return roots;
}

}  // namespace

Result<Installed> Installed::describe(const Resolver& resolver, const Environment& environment, const Goal& goal,
                                      Requirements kept) {
  Installed installed;
  installed.folder_ = resolver.scratch_path();
  for (const auto& distribution : environment.distributions) {
    const std::optional<Version> version = Version::parse(distribution->version);
    const bool is_seen = environment.find_distribution(distribution->name) == distribution.get();
    if (!version || !is_seen || !Requirement::parse(distribution->name)) continue;
    installed.releases_.push_back(
        {.name = distribution->name, .version = *version, .origin = Release::Origin::installed});
  }
  std::ranges::sort(installed.releases_, {}, &Release::name);
  installed.roots_ = find_roots(environment, installed.releases_);

  const MarkerValues values = environment.marker_values();
  const Extras in_use = extras_in_use(environment, installed.releases_);
  for (const Release& release : installed.releases_) {
    const Distribution& distribution = *environment.find_distribution(release.name);
    std::vector<std::string> lines;
    for (const Requirement& requirement : distribution.requirements()) {
      const Release* present = find_release(installed.releases_, requirement.name);
      if (present != nullptr && requirement.applies(values) && !requirement.specifiers.contains(present->version)) {
        installed.unmet_.emplace_back(release.name, requirement);
      }
      const bool must_hold = kept == Requirements::that_hold && !is_dormant(requirement, release.name, in_use);
      if (std::string line = restate(requirement, installed.releases_, must_hold); !line.empty()) lines.push_back(line);
    }
    std::string why = why_not_replaceable(environment, distribution);
    const bool may_be_given = why.empty();
    // What came from an address is not the index's package of that name, which may be a stranger's.
    if (why.empty() && !distribution.read_info("direct_url.json").empty() && goal.allows(release.name, release.version))
      why = "it came from an address of its own";
    const std::vector<std::string> extras =
        distribution.metadata() ? distribution.metadata()->extras : std::vector<std::string>();
    const Result<std::string> wheel =
        write_empty_wheel(installed.folder_, release.name, stand_in_version(release.version), lines, extras);
    if (!wheel) return tl::unexpected(wheel.error());
    if (!why.empty()) installed.fixed_[release.name] = {*wheel, std::move(why), may_be_given};
  }
  return installed;
}

Solution Installed::recognize(Solution solution) const {
  for (Release& release : solution) {
    const Release* present = find_release(releases_, release.name);
    // A file or folder that the user names may have changed since.
    const bool is_named = release.origin != Release::Origin::index && !release.location.starts_with(folder_);
    if (present != nullptr && !is_named && stand_in_version(release.version) == stand_in_version(present->version))
      release = *present;
  }
  return solution;
}

Result<Proposal> Installed::propose(const Resolver& resolver, Problem problem) const {
  if (!releases_.empty()) problem.wheels = folder_;
  for (const Release& release : releases_) {
    problem.preferences.try_emplace(release.name, stand_in_version(release.version));
    problem.hashes.erase(release.name);
  }
  for (Rule& rule : problem.rules) {
    const Release* present = find_release(releases_, rule.package);
    if (present != nullptr && std::ranges::count(rule.versions, present->version) != 0) {
      rule.versions.push_back(stand_in_version(present->version));
    }
  }
  const auto solve_with = [&](const std::map<std::string, Fixed>& kept) {
    Problem constrained = problem;
    for (const auto& [name, fixed] : kept) constrained.constraints.push_back(name + " @ " + address_of(fixed.wheel));
    return resolver.propose(constrained);
  };
  // Only uv can tell which package a folder or an address that the user gives stands for.
  std::map<std::string, Fixed> kept = fixed_;
  Result<Proposal> proposed = solve_with(kept);
  const auto is_given_again = [&](const auto& one) {
    return one.second.may_be_given &&
           contains(proposed.error().message, "conflicting URLs for package `" + one.first + '`');
  };
  while (!proposed && std::erase_if(kept, is_given_again) != 0) proposed = solve_with(kept);
  return std::move(proposed).map([&](Proposal proposal) {
    proposal.releases = recognize(std::move(proposal.releases));
    return proposal;
  });
}

}  // namespace kilter
