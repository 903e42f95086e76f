#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "solve/accelerators.h"
#include "solve/index/listing.h"
#include "support/text.h"

namespace kilter {
namespace {

using Builds = std::map<std::string, Version>;  // by package

/// A nightly's version ends in .devYYYYMMDD. 0 for any other.
int day_of(uint64_t digits) {
  return parse_day(fmt::format("{}-{:02}-{:02}", digits / 10000, digits / 100 % 100, digits % 100));
}

std::string spell(int day) { return replace_all(format_day(day), "-", ""); }

/// PyTorch's nightlies are beside its releases: whl/nightly/cu126 for whl/cu126.
Resolver with_nightly_index(const Resolver& resolver) {
  std::string index(
      trim(resolver.machine().variables.contains("UV_TORCH_BACKEND") ? resolver.index_of("torch") : "", "/"));
  if (index.empty()) return resolver;
  index.insert(index.rfind('/'), "/nightly");
  if (const auto others = resolver.machine().variable("UV_INDEX")) index.append(" ").append(*others);
  return resolver.with_variable("UV_TORCH_BACKEND", "").with_variable("UV_INDEX", index);
}

/// The days on which each requested package that has nightlies has one.
std::map<int, Builds> find_complete_days(const Resolver& resolver, const Goal& goal) {
  std::map<int, Builds> days;
  std::set<std::string> packages;
  for (const Requirement& wish : goal.requested) {
    const Release any_prerelease{
        .name = wish.name, .version = {.release = {0}, .dev = 0}, .origin = Release::Origin::installed};
    for (const Release& release : list_releases(resolver, any_prerelease)) {
      const int day = day_of(release.version.dev.value_or(0));
      if (day == 0 || !goal.allows(wish.name, release.version.base_version())) continue;
      days[day][wish.name] = release.version;
      packages.insert(wish.name);
    }
  }
  std::erase_if(days, [&](const auto& day) { return day.second.size() < packages.size(); });
  return days;
}

void pin_builds(Goal& goal, const Builds& builds) {
  // A pin such as ==2.9 stands for the nightlies that lead up to it.
  if (!std::ranges::all_of(builds, [&](const auto& build) { return goal.allows(build.first, build.second); })) {
    goal.restate([&](Requirement& wish) {
      if (builds.contains(wish.name)) wish.specifiers = {};
    });
  }
  for (const auto& [name, version] : builds) add_requirement(goal, name + "==" + version.text());
}

Error no_such_day(const std::map<int, Builds>& days, int wanted) {
  std::vector<std::string> nearest;
  const auto after = days.upper_bound(wanted);
  if (after != days.begin()) nearest.push_back(spell(std::prev(after)->first));
  if (after != days.end()) nearest.push_back(spell(after->first));
  return {fmt::format("{} has no nightlies of all these packages; the nearest {} {}", spell(wanted),
                      nearest.size() == 1 ? "day is" : "days are", join(nearest, " and "))};
}

}  // namespace

Result<std::vector<Variation>> list_nightlies(Variation variation) {
  constexpr size_t most_days_tried = 4;
  const std::string& typed = *variation.goal.nightly;
  const int wanted = day_of(parse_integer(replace_all(typed, "-", "")).value_or(0));
  if (!typed.empty() && wanted == 0) return fail("--nightly takes a day as YYYYMMDD, not " + typed);
  variation.resolver = with_nightly_index(variation.resolver);
  std::map<int, Builds> days = find_complete_days(variation.resolver, variation.goal);
  if (days.empty())
    return fail("the indexes have no nightlies of these packages; give --torch-backend, or --index with one that has");
  if (wanted != 0 && !days.contains(wanted)) return tl::unexpected(no_such_day(days, wanted));

  std::vector<Variation> variations;
  for (const auto& [day, builds] : days | std::views::reverse) {
    if (wanted != 0 ? day != wanted : variations.size() == most_days_tried) continue;
    Variation& one = variations.emplace_back(variation);
    pin_builds(one.goal, builds);
    one.notes.push_back("the nightlies are those of " + spell(day));
  }
  return variations;
}

}  // namespace kilter
