#pragma once

#include "imports/evaluation/state.h"

namespace kilter::imports {

/// For a package that fills its namespace from compiled code, as torch does: whether `name` is spelt in none of its
/// loaded sources, stubs or libraries, so that nothing could have bound it. This reads megabytes, so it is only tried
/// for the user's own code, and for a package whose declared requirement on this one does not hold.
bool is_spelt_nowhere(State& state, const Module& module, const Name* name);

/// Whether the module is an extension that an old release left behind, and that hides the installed source file.
bool is_stale_extension(const State& state, const Module& module);

}  // namespace kilter::imports
