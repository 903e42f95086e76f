#pragma once

#include <string>
#include <string_view>

#include "imports/evaluation/state.h"
#include "imports/modules/search.h"

namespace kilter::imports {

enum class IfMissing : uint8_t { raise, give_absent };

/// Imports a module by its full name, and gives what `sys.modules` then holds. Unknown if it cannot be followed.
Value import_module(State& state, std::string_view name, IfMissing if_missing = IfMissing::raise);
/// Imports the parent, and then looks for the module without loading it.
Found find_without_loading(State& state, const Name* name);
/// Whether the folders of the imported top-level package hold this module. It runs nothing.
bool module_file_exists(const State& state, std::string_view name);

/// The full name of `name`, which may start with dots, from inside `package`. Empty if it climbs too high.
std::string resolve_relative(std::string_view name, std::string_view package);

/// As `run_module`, for one that checked code has made itself.
Value run_made_module(State& state, Module& module);

}  // namespace kilter::imports
