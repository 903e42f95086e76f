#pragma once

#include "imports/evaluation/state.h"

// Module objects, and the parts of `sys` that hold them.

namespace kilter::imports {

/// As `types.ModuleType(name)` makes it.
Module* make_module(State& state, Class* type, const Name* name);
void name_module(State& state, Module& module, Value name);

/// `sys.modules.get(name)`, as `read_key` gives it.
Value read_registry(State& state, const Name* name);

/// A list such as `sys.path`. Null if it has been replaced by something unknown.
Sequence* sys_list(const State& state, const Name* name);

bool is_builtin_module(const State& state, std::string_view name);
/// Whether a public module of the standard library is written in C, and so may be built into an interpreter.
bool is_usually_builtin(std::string_view name);

}  // namespace kilter::imports
