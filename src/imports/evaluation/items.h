#pragma once

#include "imports/evaluation/state.h"

// Iteration, subscripts and membership.

namespace kilter::imports {

/// What iterating over `value` gives; open if not all of that is known. Null if it raises.
/// For a list or an iterator it is the object itself, which is not advanced.
Sequence* iterate(State& state, Value value);
/// As `iterate`, and runs an iterator to its end.
const Sequence* consume(State& state, Value value);
Value make_set(State& state, const Sequence& items);

enum class DictPart : uint8_t { keys, values, items };
/// A list, which stands in for a view.
Value list_of(State& state, const Dict& dict, DictPart part);

Value length(State& state, Value value);
Truth holds_item(State& state, Value container, Value item);

Value get_item(State& state, Value container, Value index);
/// An absent `value` deletes.
Value set_item(State& state, Value container, Value index, Value value);

struct Slice {
  Value lower;
  Value upper;
  Value step;
};

Value get_slice(State& state, Value container, const Slice& slice);
Value set_slice(State& state, Value container, const Slice& slice, Value value);

/// Whether bytes and characters of the text are the same thing.
bool is_ascii(std::string_view text);

}  // namespace kilter::imports
