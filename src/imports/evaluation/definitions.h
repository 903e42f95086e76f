#pragma once

#include "imports/evaluation/state.h"

namespace kilter::imports {

/// Runs a `def` or `class` statement.
Flow run_definition(State& state, const syntax::Node& statement);

/// The function that a `def` or `lambda` makes, before any decorator.
Value make_function(State& state, const syntax::Node& node);

/// A class with these bases and no attributes yet.
Class* make_class(State& state, const Name* name, std::span<const Value> bases);

}  // namespace kilter::imports
