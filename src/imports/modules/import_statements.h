#pragma once

#include "imports/evaluation/state.h"

namespace kilter::imports {

Flow run_import(State& state, const syntax::Node& statement);
Flow run_import_from(State& state, const syntax::Node& statement);

/// The value that `from module import name` binds.
Value import_name(State& state, Value module, const Name* name);
/// The full name of a module as the running code spells it. Empty if that is not known.
std::string resolve_import(const Dict& globals, std::string_view name);

}  // namespace kilter::imports
