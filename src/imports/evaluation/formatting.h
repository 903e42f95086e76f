#pragma once

#include <string_view>

#include "imports/evaluation/calls.h"
#include "imports/evaluation/state.h"

// Turning values into text. None of these raises: what cannot be done exactly is unknown.

namespace kilter::imports {

Value to_str(State& state, Value value);
Value to_repr(State& state, Value value);
Value format_value(State& state, Value value, Value specification);
/// `pattern % values`
Value format_percent(State& state, std::string_view pattern, Value values);
/// `pattern.format(...)`
Value format_braces(State& state, std::string_view pattern, const Arguments& arguments);

}  // namespace kilter::imports
