#pragma once

#include <memory>
#include <string>
#include <vector>

#include "checks/inquiry.h"
#include "solve/change/change.h"
#include "solve/goal.h"

namespace kilter {

/// Why a package has the version that it has.
struct Reason {
  std::string package;
  std::string version;
  /// What uv alone would have chosen, or what is installed. Empty if the package was added.
  std::string instead_of;
  std::string why;
};

struct Solved {
  /// The links from the request to the machine, if there is no solution.
  std::vector<std::string> refusal;
  /// Each has been solved.
  std::vector<std::string> ways_out;
  /// uv's own account, where it was uv that found none.
  std::string proof;

  Solution releases;
  std::vector<LockedRuntime> runtimes;
  /// What turns the environment into the solution.
  Change change;
  /// False if the releases were only read in part.
  bool is_checked = false;
  /// For a lock: its wheels as they were installed aside for the check. Null unless all were.
  std::shared_ptr<const Rehearsal> rehearsal;
  std::vector<Reason> reasons;
  std::vector<std::string> notes;
  /// What is still wrong, and no choice of releases mends.
  std::vector<Finding> left;
  /// Sonames that the machine lacks and that its own packages provide.
  std::vector<std::string> system_libraries;

  [[nodiscard]] bool is_solved() const { return refusal.empty(); }
};

/// uv proposes, the wheels and the checker tell what is wrong, and that becomes a fact for uv, until nothing is.
/// `existing` is the environment to add to or to repair, on the resolver's tree, and null for a new one.
Result<Solved> solve(const Resolver& resolver, const Goal& goal, const Inquiry* existing, Workers& workers);

/// What an installer would do for the goal's requirements, with no regard for whether it works. Nothing but a refusal
/// and a change is filled in.
Result<Solved> solve_blindly(const Resolver& resolver, const Goal& goal, const Environment& environment);

}  // namespace kilter
