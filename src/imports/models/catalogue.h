#pragma once

#include <span>
#include <string_view>

#include "imports/evaluation/state.h"

// Models stand in for the few library functions that decide imports. They are Python files in data/models, listed in
// data/models.tsv, and are built on primitives in C++ that they import from `_kilter`. A model is exact, or gives
// unknown. The names in its `__all__` replace the real module's, where the real module has them.

namespace kilter::imports {

/// Reads the list of models, and makes `_kilter`.
void start_models(State& state);

/// The replacements for a module's names. Null if it has no model.
const Dict* find_model(State& state, std::string_view module);
/// Replaces the names of a module that has finished running.
void apply_model(State& state, Module& module);

/// A definition in one of the models.
Value model_member(State& state, std::string_view model, const Name* name);

std::span<const Native> builtin_functions();
std::span<const Native> iteration_functions();
std::span<const Native> object_primitives();
std::span<const Native> file_primitives();
std::span<const Native> import_primitives();
std::span<const Native> package_primitives();
std::span<const Native> regex_primitives();
std::span<const Native> json_primitives();

}  // namespace kilter::imports
