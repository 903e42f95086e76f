#include "solve/solve.h"

#include <algorithm>

#include "solve/accelerators.h"
#include "solve/explanation.h"

namespace kilter {
namespace {

/// An attempt, and what became of it so far.
struct Entrant {
  std::unique_ptr<Attempt> attempt;
  std::vector<std::string> notes;
  Result<bool> is_solved;
};

/// How far what was asked for is behind the newest that any entrant has.
int64_t lag_of(const Entrant& entrant, const Goal& goal, std::span<const Entrant> all) {
  int64_t lag = 0;
  for (const Release& release : entrant.attempt->chooser().current()) {
    if (!goal.requests(release.name)) continue;
    int64_t most = 0;
    for (const Entrant& other : all) {
      const Release* rival =
          other.is_solved == true ? find_release(other.attempt->chooser().current(), release.name) : nullptr;
      if (rival != nullptr && rival->version.public_version() > release.version.public_version())
        most = std::max(most, distance(*rival, release));
    }
    lag += most;
  }
  return lag;
}

class Contest {
 public:
  Contest(const Installed& installed, const Inquiry* existing, Workers& workers)
      : installed_(installed), existing_(existing), workers_(workers) {}

  /// The best entrant, or else the one whose failure is to be told.
  Result<Entrant> hold(const Resolver& resolver, const Goal& goal) const {
    return read_variations(resolver, goal).map([&](std::vector<Entrant> entrants) {
      std::vector<std::pair<int64_t, size_t>> order;
      for (size_t i = 0; i < entrants.size(); ++i) {
        if (entrants[i].is_solved == true) order.emplace_back(lag_of(entrants[i], goal, entrants), i);
      }
      std::ranges::sort(order);
      for (const auto& [lag, index] : order) {
        Entrant& entrant = entrants[index];
        if (!goal.is_quick) entrant.is_solved = entrant.attempt->check();
        if (entrant.is_solved != false) return std::move(entrant);
      }
      // One that got as far as a fact has more to say than one whose index is not there.
      const auto depth = [](const Entrant& one) {
        return std::tuple(one.is_solved.has_value(), one.attempt->has_checked(), one.attempt->obstacle().has_value());
      };
      return std::move(*std::ranges::max_element(entrants, {}, depth));
    });
  }

 private:
  [[nodiscard]] Entrant read(Variation variation) const {
    set_runtimes_aside(variation.goal);
    Entrant entrant{std::make_unique<Attempt>(variation.resolver, variation.goal, installed_, existing_, workers_),
                    variation.notes};
    entrant.is_solved = entrant.attempt->read();
    return entrant;
  }

  Result<std::vector<Entrant>> read_variations(const Resolver& resolver, const Goal& goal) const {
    const Result<std::vector<Variation>> variations = list_variations(resolver, goal);
    if (!variations) return tl::unexpected(variations.error());
    const bool compares_indexes = resolver.machine().variable("UV_TORCH_BACKEND") == "auto";
    std::vector<Entrant> entrants;
    std::optional<Error> error;
    for (const Variation& variation : *variations) {
      const Result<std::vector<Variation>> days = goal.nightly ? list_nightlies(variation) : std::vector{variation};
      if (!days && !error) error = days.error();
      for (const Variation& day : days.value_or(std::vector<Variation>())) {
        if (entrants.emplace_back(read(day)).is_solved == true) break;
      }
      // With nothing held back, no other build can be newer.
      const bool is_unhindered =
          days && entrants.back().is_solved == true && entrants.back().attempt->chooser().facts().empty();
      if (is_unhindered && !compares_indexes) break;
    }
    if (entrants.empty()) return tl::unexpected(*error);
    return entrants;
  }

  const Installed& installed_;
  const Inquiry* existing_;
  Workers& workers_;
};

Result<Solved> describe(const Entrant& winner) {
  const Attempt& attempt = *winner.attempt;
  Solved solved = attempt.result();
  solved.notes.insert(solved.notes.begin(), winner.notes.begin(), winner.notes.end());
  explain_solution(attempt, solved);
  return choose_runtimes(attempt.resolver(), attempt.goal(), solved.releases)
      .map([&](std::vector<LockedRuntime> runtimes) {
        solved.runtimes = std::move(runtimes);
        for (const Release& release : solved.releases) {
          const bool is_new = !release.is_installed() && find_release(solved.change.incoming, release.name) == nullptr;
          if (!is_new) continue;
          solved.change.incoming.push_back(release);
          solved.rehearsal.reset();
        }
        return std::move(solved);
      });
}

}  // namespace

Result<Solved> solve(const Resolver& resolver, const Goal& goal, const Inquiry* existing, Workers& workers) {
  const Result<Installed> installed =
      existing != nullptr
          ? Installed::describe(resolver, existing->subject.environment, goal, Installed::Requirements::that_hold)
          : Installed();
  if (!installed) return tl::unexpected(installed.error());
  const Contest contest(*installed, existing, workers);
  const Result<Entrant> best = contest.hold(resolver, goal);
  if (!best || !best->is_solved) return tl::unexpected(best ? best->is_solved.error() : best.error());
  if (*best->is_solved) return describe(*best);
  return explain_refusal(*best->attempt, goal, [&](Goal other, const Machine& machine) -> std::optional<Solution> {
    // A way out is checked as deeply as it took to find the obstacle.
    other.is_quick |= !best->attempt->has_checked();
    const Result<Entrant> instead = contest.hold(resolver.with_machine(machine), other);
    if (!instead || instead->is_solved != true) return std::nullopt;
    return instead->attempt->chooser().current();
  });
}

Result<Solved> solve_blindly(const Resolver& resolver, const Goal& goal, const Environment& environment) {
  return Installed::describe(resolver, environment, goal, Installed::Requirements::as_declared)
      .and_then([&](const Installed& installed) { return installed.propose(resolver, goal.problem); })
      .map([](Proposal proposal) {
        Solved solved{.proof = proposal.refusal};
        if (!proposal.is_solved()) solved.refusal = condense_proof(proposal.refusal);
        std::ranges::remove_copy_if(proposal.releases, std::back_inserter(solved.change.incoming),
                                    &Release::is_installed);
        return solved;
      });
}

}  // namespace kilter
