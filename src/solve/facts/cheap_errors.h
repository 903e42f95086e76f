#pragma once

#include <vector>

#include "solve/goal.h"

namespace kilter {

/// The errors that a solution shows without being downloaded, but for those that the goal ignores. `installed` is the
/// environment that it adds to, or null.
Result<std::vector<Finding>> find_cheap_errors(const Resolver& resolver, const Goal& goal, const Solution& solution,
                                               const Environment* installed);

}  // namespace kilter
