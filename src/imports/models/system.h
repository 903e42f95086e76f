#pragma once

#include "imports/evaluation/state.h"

namespace kilter::imports {

/// Makes `sys`, `builtins` and the models that every import needs.
void start_system(State& state);

/// Makes `os.environ` what the machine has.
void reset_variables(State& state);

}  // namespace kilter::imports
