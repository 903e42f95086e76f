#pragma once

#include "imports/evaluation/state.h"

namespace kilter::imports {

/// Runs a block, or nothing for an absent one.
Flow run_block(State& state, const syntax::Node& block);

/// Binds a target of an assignment. Names go into `into` if it is given, or else the frame. False if it raises.
bool assign(State& state, const syntax::Node& target, Value value, Dict* into = nullptr);

/// Calls `visit` with each name that a statement, or any inside it, can bind. `*` stands for a star import.
void for_each_bound_name(const syntax::Node& statement, FunctionRef<void(const Name*)> visit);

inline Flow flow_of(Value value) { return value.raised() ? Flow::raise : Flow::next; }

}  // namespace kilter::imports
