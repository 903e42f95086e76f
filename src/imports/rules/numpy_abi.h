#pragma once

#include "imports/evaluation/state.h"

namespace kilter::imports {

/// Does what an extension's `import_array()` does: imports NumPy, and raises if it was built for another ABI.
Value check_numpy_abi(State& state, const Module& extension);

}  // namespace kilter::imports
