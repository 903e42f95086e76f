#pragma once

#include "imports/evaluation/state.h"

// A lazy package tells type checkers where its names come from, in a stub or in imports under `TYPE_CHECKING`.
// That index stands in for a `__getattr__` whose own table cannot be computed.

namespace kilter::imports {

/// Imports what the index lists as `name`, and binds it in the module. Absent if it is not listed.
Value import_from_index(State& state, Module& module, const Name* name);

/// For a module that trusts its index and a name that is not in it: whether nothing else could supply the name.
bool index_proves_absence(const State& state, const Module& module, const Name* name);

}  // namespace kilter::imports
