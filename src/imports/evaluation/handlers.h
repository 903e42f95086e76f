#pragma once

#include "imports/evaluation/state.h"

// The statements that can catch an exception.

namespace kilter::imports {

/// An exception takes its handler exactly. If instead the body does something that is not followed, the handlers
/// for what that might raise run as possibilities.
Flow run_try(State& state, const syntax::Node& statement);
Flow run_with(State& state, const syntax::Node& statement);

}  // namespace kilter::imports
