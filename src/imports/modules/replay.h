#pragma once

#include "imports/evaluation/state.h"

// One process answers many questions without running a module twice. Each module records what it did to the process,
// and a later question that imports it replays that on its own link map, variables and search path.

namespace kilter::imports {

/// Adds to the record of the running module.
void record_event(State& state, Event event);
/// Records the insertion if `list` is `sys.path` or `sys.meta_path`.
void note_insertion(State& state, const Sequence& list, size_t position, Value item);
/// Records a write that is about to change another package's module, or `sys.modules` for another package.
void note_binding(State& state, Dict& names, Value key, Value value);
void note_opening(State& state, Module& module);
/// Takes back what the last question's packages did to each other.
void undo_foreign_changes(State& state);
/// Records the read if code, and not the machine, has given the variable this value.
void note_variable_read(State& state, const Name* name, Value value);
/// Records that the module was found in `folder`, if code has put that on `sys.path`.
void note_path_used(State& state, Module& module, std::string_view folder);

/// Records that the running module imports one that has already run, and replays that if this question has not.
void note_import(State& state, Module& module);
/// Marks a module that is about to run as part of this question.
void note_first_import(State& state, Module& module);
void replay(State& state, Module& module, bool certain);

}  // namespace kilter::imports
