#pragma once

#include <string>
#include <vector>

#include "files/tree.h"
#include "machine/machine.h"

namespace kilter {

/// Runs the uv beside kilter's executable, or else the one on PATH, with the user's own configuration. Gives its
/// output, or as the error what it complained of.
Result<std::string> run_uv(const Tree& tree, const Machine& machine, std::vector<std::string> arguments);

}  // namespace kilter
