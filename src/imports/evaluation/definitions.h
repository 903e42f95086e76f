#pragma once

#include "imports/evaluation/state.h"

namespace kilter::imports {

/// Beyond so many members of an enumeration, two names for one value are not told.
constexpr size_t most_known_members = 64;

/// Runs a `def` or `class` statement.
Flow run_definition(State& state, const syntax::Node& statement);

/// The function that a `def` or `lambda` makes, before any decorator.
Value make_function(State& state, const syntax::Node& node);

/// A class with these bases and no attributes yet.
Class* make_class(State& state, const Name* name, std::span<const Value> bases);

}  // namespace kilter::imports
