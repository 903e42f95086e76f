#pragma once

#include <optional>
#include <string>

#include "cli/options.h"
#include "report/plan.h"
#include "solve/solve.h"

// What the commands that ask uv have in common.

namespace kilter {

void add_index_options(Command& command, IndexOptions& indexes);

/// A resolver, and what it is to solve.
struct Solving {
  Resolver resolver;
  Goal goal;

  /// For `environment`'s own Python, or for `python_version` if that is not empty. The environment may then be null.
  static Result<Solving> make(Host& host, const Environment* environment, const std::string& python_version,
                              const Wishes& wishes, IndexOptions indexes);

  [[nodiscard]] Plan plan(Host& host, const Solved& solved, const Environment* environment, bool verbose) const;
  /// With its comments, ready to write.
  [[nodiscard]] Lock lock(const Solved& solved) const;
};

/// Calls `use` with the environment as it would be once an installer had met `wishes`.
Result<Outcome> suppose_installed(Host& host, const Environment& environment, const Wishes& wishes,
                                  const IndexOptions& indexes, FunctionRef<Result<Outcome>(const Inquiry&)> use);

/// The options of `lock` and `install`.
struct SolveOptions {
  Wishes wishes;
  IndexOptions indexes;
  std::string python_version;
  std::optional<std::string> nightly;
  bool is_quick = false;
  bool json = false;
  bool verbose = false;
  EnvironmentOptions environment;
  MachineOptions machine;
  PolicyOptions policy;

  void add_to(Command& command);
  /// Call it once the machine is applied. Fails if nothing is asked for.
  Result<Solving> prepare(Host& host, const Environment* chosen);
};

}  // namespace kilter
