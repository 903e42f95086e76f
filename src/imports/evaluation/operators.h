#pragma once

#include <compare>
#include <optional>

#include "imports/evaluation/state.h"

namespace kilter::imports {

Truth truth(State& state, Value value);
Truth equals(State& state, Value left, Value right);
/// Nothing if the order is not known. It calls no method.
std::optional<std::weak_ordering> order(Value left, Value right);

Value compare(State& state, syntax::Op op, Value left, Value right);
Value apply_unary(State& state, syntax::Op op, Value operand);
Value apply_binary(State& state, syntax::Op op, Value left, Value right);
Value apply_in_place(State& state, syntax::Op op, Value left, Value right);

}  // namespace kilter::imports
