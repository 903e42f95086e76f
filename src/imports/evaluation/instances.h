#pragma once

#include "imports/evaluation/calls.h"

namespace kilter::imports {

/// Calls a class.
Value instantiate(State& state, Class& type, const Arguments& arguments);

/// Gives `object` and the built-in containers the methods that a subclass reaches through `super()`.
void add_base_methods(State& state);

/// As `isinstance`.
Truth is_instance(State& state, Value value, Value classes);
/// As `issubclass`.
Truth is_subclass(Value type, Value classes);

}  // namespace kilter::imports
