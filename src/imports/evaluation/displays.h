#pragma once

#include "imports/evaluation/state.h"

// The expressions that build containers.

namespace kilter::imports {

/// A tuple, list or set.
Value evaluate_elements(State& state, const syntax::Node& node);
Value evaluate_dict(State& state, const syntax::Node& node);
/// A generator expression too, which runs at once.
Value evaluate_comprehension(State& state, const syntax::Node& node);

}  // namespace kilter::imports
