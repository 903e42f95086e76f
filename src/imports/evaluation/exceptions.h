#pragma once

#include <string_view>

#include "imports/evaluation/state.h"

// An exception is *proven* if it carries a `Failure`. Handlers catch either sort, but only a proven one can end a
// module. Any other most likely means that the model is wrong, and the module goes on with its next statement.

namespace kilter::imports {

Instance* make_exception(State& state, Class* type, std::string_view message);
/// Each of these gives a `raised` value.
Value raise_unproven(State& state, Class* type);
Value raise_proven(State& state, Class* type, Failure failure);
/// For an operation that is wrong only because `culprit` is what a failed import left behind, such as None.
Value raise_because_of(State& state, Class* type, Value culprit, std::string_view message);
/// What a `raise` or `assert` does: proves the exception if the decisions that led to it depend on the environment.
Value raise_explicitly(State& state, Instance* exception, FactId message_facts);
/// Gives up on the calls in progress, as far out as the one that has the budget.
Value abandon(State& state);

/// Keeps `failure` for the life of the process, with the running statements as its stack.
const Failure& keep_failure(State& state, Failure failure);
std::vector<Place> running_statements(const State& state);
/// Such as "ImportError: no luck".
std::string describe_exception(const Instance& exception);

/// Whether the exception on its way up is a `type`. If so, it is cleared.
bool catch_exception(State& state, const Class* type);
/// Forgets the exception of a path that may not be taken. False if there is none, as a call is being abandoned.
bool drop_exception(State& state);
/// Notes that a handler has taken `exception`.
void note_caught(State& state, const Instance& exception);
uint8_t risk_of(const State& state, const Class* type);

/// Makes the statements that follow depend on a decision.
void decide(State& state, FactId fact);

}  // namespace kilter::imports
