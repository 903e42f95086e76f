#pragma once

#include "imports/evaluation/calls.h"

namespace kilter::imports {

/// Follows the call within its budget. One that is skipped or abandoned gives unknown, and forgets what it might
/// change.
Value call_function(State& state, Function& function, const Arguments& arguments);

/// What calling a `contextmanager` gives. Its generator runs when a `with` enters it.
Value bind_generator_context(State& state, Function& function, const Arguments& arguments);

/// Does not follow the call, but forgets what it might change.
Value skip_function(State& state, Function& function, const Arguments& arguments);

/// Runs each function of the user's that nothing has called, as a path that may be taken with any arguments.
void examine_users_functions(State& state);

/// Null if it cannot be parsed.
const syntax::Body* body_of(const State& state, const Function& function);

}  // namespace kilter::imports
