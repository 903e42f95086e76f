// uv's proof that there is no solution can run to thousands of lines, and does not know why a release was ruled out.

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "machine/description.h"
#include "machine/hardware.h"
#include "solve/accelerators.h"
#include "solve/explanation.h"
#include "solve/index/fetch.h"
#include "solve/index/wheel.h"
#include "support/logins.h"
#include "support/text.h"

namespace kilter {
namespace {

constexpr size_t most_chain_lines = 9;
constexpr size_t most_ways_out = 3;
constexpr size_t most_named = 4;
constexpr int newest_glibc = 40;

/// How a package comes to be in a solution.
struct Descent {
  std::string root;  // such as "jax[cuda12] 0.6.1"; empty if it is asked for itself
  Requirement requirement;
};

std::map<std::string, Descent> trace_descents(const Resolver& resolver, const Goal& goal, const Solution& solution) {
  std::vector<std::vector<Requirement>> declared(solution.size());
  in_parallel(solution.size(), [&](size_t i) { declared[i] = Wheel(resolver, solution[i]).requirements(); });
  const MarkerValues values = resolver.target().markers;
  std::deque<Descent> open;
  for (const Requirement& wish : goal.requested) open.push_back({"", wish});
  std::map<std::string, Descent> descents;
  std::set<std::string> followed;
  for (; !open.empty(); open.pop_front()) {
    const auto& [root, wanted] = open.front();
    const Release* release = find_release(solution, wanted.name);
    const Requirement bare{wanted.name, wanted.extras};
    if (release == nullptr || !followed.insert(bare.text()).second) continue;
    descents.try_emplace(wanted.name, open.front());
    for (const Requirement& next : declared[release - solution.data()]) {
      const auto applies_with = [&](const std::string& extra) { return next.applies(values, extra); };
      if (!applies_with("") && std::ranges::none_of(wanted.extras, applies_with)) continue;
      open.push_back({root.empty() ? bare.text() + ' ' + release->version.text() : root, next});
    }
  }
  return descents;
}

std::string list_briefly(std::vector<std::string> items) {
  const size_t more = items.size() - std::min(items.size(), most_named);
  items.resize(items.size() - more);
  return join(items, ", ") + (more > 0 ? fmt::format(" and {} more", more) : "");
}

Machine with_glibc(Machine machine, int minor) {
  machine.os.clear();
  machine.glibcxx_version.clear();
  machine.cxxabi_version.clear();
  std::ignore = set_glibc(machine, fmt::format("2.{}", minor));
  return machine;
}

class Refusal {
 public:
  Refusal(const Attempt& attempt, const Goal& goal, SolveInstead solve_instead)
      : attempt_(attempt), resolver_(attempt.resolver()), goal_(goal), solve_instead_(solve_instead) {}

  Solved explain() && {
    solved_.proof = attempt_.chooser().first().refusal;
    std::vector<std::string> wishes;
    std::ranges::transform(attempt_.goal().requested, std::back_inserter(wishes), &Requirement::text);
    if (!wishes.empty()) link("you ask for " + without_logins(list_briefly(wishes)));
    const size_t opening = solved_.refusal.size();
    link_facts();
    if (goal_.purpose != Goal::Purpose::fix && goal_.locked.empty()) {
      resolver_.say("There is no solution; looking for ways out");
      try_other_requests();
      try_newer_system();
      try_newer_driver();
    }
    if (solved_.refusal.size() > opening) return std::move(solved_);
    for (std::string& step : condense_proof(solved_.proof)) link(std::move(step));
    return std::move(solved_);
  }

 private:
  void link(std::string line) {
    std::vector<std::string>& lines = solved_.refusal;
    if (lines.size() < most_chain_lines && std::ranges::count(lines, line) == 0) lines.push_back(std::move(line));
  }

  void link_descent(const std::map<std::string, Descent>& descents, const std::string& package) {
    const auto found = descents.find(package);
    if (found == descents.end() || found->second.root.empty()) return;
    link(found->second.root + " needs " + package + found->second.requirement.specifiers.text());
  }

  void link_facts() {
    if (!attempt_.obstacle()) return;
    const auto descents = trace_descents(resolver_, attempt_.goal(), attempt_.chooser().current());
    const Fact& obstacle = *attempt_.obstacle();
    const auto link_fact = [&](const Fact& fact) {
      link_descent(descents, fact.asker.package);
      link_descent(descents, fact.provider.package);
      link(fact.reason);
      has_driver_fact_ |= fact.fault.finding.code == Code::driver_too_old;
      if (fact.kind != Fact::Kind::misfit || !fact.asker.current || fact.provider.versions.empty()) return;
      link(fmt::format("{} fails so with {}", fact.asker.label(), fact.provider.label()));
    };
    link_fact(obstacle);
    if (obstacle.fault.weight == Fault::Weight::regression && !obstacle.fault.finding.affects.empty()) {
      link("that would break `" + obstacle.fault.finding.affects.front() + "`, which works now");
    }
    for (const Fact& fact : attempt_.chooser().facts()) link_fact(fact);
    if (!obstacle.asker.unread.empty() || !obstacle.provider.unread.empty())
      link("releases between those that were read are taken to be alike");
  }

  bool offer(const std::string& what, const Goal& goal, const Machine& machine) {
    const std::optional<Solution> solution =
        solved_.ways_out.size() < most_ways_out ? solve_instead_(goal, machine) : std::nullopt;
    if (solution) list_way_out(what, *solution);
    return solution.has_value();
  }

  void list_way_out(const std::string& what, const Solution& solution) {
    std::vector<std::string> labels;
    for (const Release& release : solution) {
      if (goal_.requests(release.name)) labels.push_back(release.label());
    }
    if (solved_.ways_out.size() < most_ways_out) solved_.ways_out.push_back(what + ": " + list_briefly(labels));
  }

  bool offer_request(const std::string& what, FunctionRef<void(Requirement&)> alter) {
    Goal other = goal_;
    other.restate(alter);
    other.problem.hashes.clear();
    return offer(what, other, resolver_.machine());
  }

  void try_other_requests() {
    std::vector<Requirement> pins;
    std::ranges::copy_if(goal_.requested, std::back_inserter(pins),
                         [](const auto& one) { return !one.specifiers.empty(); });
    bool is_found = false;
    for (const Requirement& pin : std::span(pins).first(pins.size() <= most_named ? pins.size() : 0)) {
      is_found |= offer_request("without " + pin.name + pin.specifiers.text(), [&](Requirement& one) {
        if (one.name == pin.name) one.specifiers = {};
      });
    }
    if (!is_found && pins.size() > 1) offer_request("without your pins", [](Requirement& one) { one.specifiers = {}; });
    for (const Requirement& wish : goal_.requested) {
      if (wish.extras.empty() || !has_variants(wish.name) || !attempt_.obstacle() || !resolver_.machine().has_gpu())
        continue;
      offer_request(fmt::format("with another build than {}", Requirement{wish.name, wish.extras}.text()),
                    [&](Requirement& one) {
                      if (one.name == wish.name) one.extras.clear();
                    });
    }
  }

  /// What a new system would get shows which wheels the target's is too old for.
  void try_newer_system() {
    const WheelPlatform platform = resolver_.target().platform;
    const bool is_worth_trying = platform.glibc_minor < 34 && !attempt_.has_checked();
    const auto newest =
        is_worth_trying ? solve_instead_(goal_, with_glibc(resolver_.machine(), newest_glibc)) : std::nullopt;
    if (!newest) return;
    const auto descents = trace_descents(resolver_, attempt_.goal(), *newest);
    int floor_in_way = 0;
    int highest_floor = 0;
    for (const Release& release : *newest) {
      const std::optional<WheelName> wheel = release.wheel_name();
      const int floor = wheel ? wheel->oldest_glibc(platform.architecture).value_or(0) : 0;
      if (floor <= platform.glibc_minor || !descents.contains(release.name)) continue;
      highest_floor = std::max(highest_floor, floor);
      const Descent& descent = descents.at(release.name);
      const bool is_in_way =
          attempt_.obstacle()
              ? attempt_.obstacle()->asker.package == release.name
              : floor_in_way == 0 &&
                    !resolver_.look_up(release.name + descent.requirement.specifiers.text()).value_or(release);
      if (!is_in_way) continue;
      floor_in_way = floor;
      link_descent(descents, release.name);
      link(fmt::format("{} needs glibc 2.{}, and the target has 2.{}", release.label(), floor, platform.glibc_minor));
    }
    const auto system = [](int floor) { return fmt::format("on a system with glibc 2.{}", floor); };
    const bool may_need_less = floor_in_way != 0 && floor_in_way < highest_floor;
    if (may_need_less && offer(system(floor_in_way), goal_, with_glibc(resolver_.machine(), floor_in_way))) return;
    if (highest_floor != 0) list_way_out(system(highest_floor), *newest);
  }

  void try_newer_driver() {
    Machine machine = resolver_.machine();
    machine.compat_driver_version.clear();
    for (const CudaRelease& release : has_driver_fact_ ? cuda_releases() : std::span<const CudaRelease>()) {
      if (!release.version.ends_with(".0") ||
          std::is_lteq(compare_dotted(release.paired_driver, machine.driver_version)))
        continue;
      machine.driver_version = release.paired_driver;
      if (offer("with driver " + machine.driver_version, goal_, machine)) break;
    }
  }

  const Attempt& attempt_;
  const Resolver& resolver_;
  const Goal& goal_;
  SolveInstead solve_instead_;
  Solved solved_;
  bool has_driver_fact_ = false;
};

}  // namespace

std::vector<std::string> condense_proof(std::string_view proof) {
  constexpr size_t most_steps = 4;
  std::vector<std::string> steps;
  std::vector<std::string> hints;
  for (const std::string_view line : split(proof, '\n')) {
    if (trim(line).empty() || line.starts_with("No solution")) continue;
    const std::string step = replace_all(replace_all(trim(line), "cause: ", ""), "+installed", " (installed)");
    (step.starts_with("hint:") ? hints : steps).push_back("uv: " + step);
  }
  // The end is where the proof meets the request. A hint may name a cause, such as credentials.
  steps.erase(steps.begin(), steps.end() - static_cast<ptrdiff_t>(std::min(steps.size(), most_steps)));
  std::ranges::move(hints, std::back_inserter(steps));
  if (steps.empty()) steps.emplace_back("uv finds no solution");
  return steps;
}

Solved explain_refusal(const Attempt& attempt, const Goal& goal, SolveInstead solve_instead) {
  return Refusal(attempt, goal, solve_instead).explain();
}

}  // namespace kilter
