#pragma once

#include "imports/evaluation/state.h"

// Where the interpreter drives the loader.

namespace kilter::imports {

/// dlopen on the question's link map, and nothing else.
tl::expected<std::string_view, LoadFailure> open_library(State& state, std::string_view name, LoadMode mode);

/// dlopen by checked code. Gives the library's path, or raises `error`.
Value load_library(State& state, std::string_view name, int flags, Class* error);

/// Loads and initialises the extension module `module.file`. Gives None, or raises.
Value run_extension(State& state, Module& module);

}  // namespace kilter::imports
