#pragma once

#include "imports/evaluation/calls.h"

namespace kilter::imports {

/// Calls the built-in class that stands for `kind`, as in `int("3")` or `dict(a=1)`.
Value convert(State& state, Kind kind, const Arguments& arguments);

}  // namespace kilter::imports
