#pragma once

#include <string>

#include "imports/evaluation/state.h"

// What a module does about a name that its namespace does not hold, and when that proves the name missing.

namespace kilter::imports {

/// Completes `find_attribute` for a module, given what its namespace and class hold.
Value finish_module_attribute(State& state, Module& module, const Name* name, Value stored);

/// The value of an attribute that may or may not exist, and that code is about to rely on.
Value read_unresolved(State& state, Module& module, const Name* name);

Value raise_missing_name(State& state, const Module& module, const Name* name, Class* type);

/// Notes that `what` could not be followed, if it is the user's own code that names it.
void note_undecided(State& state, std::string what);

}  // namespace kilter::imports
