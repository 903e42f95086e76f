#pragma once

#include "imports/evaluation/state.h"

namespace kilter::imports {

/// Runs `module.file`, be it source or an extension, in the module's namespace. Gives None, or raises.
Value run_module(State& state, Module& module);
/// Runs `source` in the module's namespace.
Value run_source(State& state, Module& module, const Source& source);

}  // namespace kilter::imports
