#pragma once

#include "imports/evaluation/state.h"

// Reads and writes by checked code. On a path that may not be taken, a write leaves what holds either way.

namespace kilter::imports {

/// Whether a variable or module of this name is likely to hold version numbers.
bool names_a_version(std::string_view name);

/// An absent `value` deletes.
void write_entry(State& state, Dict& dict, uint64_t hash, Value key, Value value);
inline void write_entry(State& state, Dict& dict, const Name* name, Value value) {
  write_entry(state, dict, name->hash, string(name), value);
}
/// As `write_entry`, for a key that may be unknown.
void write_key(State& state, Dict& dict, Value key, Value value);
/// Absent if the key certainly is. Flagged `maybe` if it may be, which includes any miss in an open dict.
Value read_key(State& state, const Dict& dict, Value key);
/// Copies every entry, as `dict.update` does.
void write_entries(State& state, Dict& into, const Dict& from);

void insert_item(State& state, Sequence& sequence, size_t position, Value item);
inline void append_item(State& state, Sequence& sequence, Value item) {
  insert_item(state, sequence, sequence.size, item);
}
void extend_items(State& state, Sequence& sequence, const Sequence& more);

/// Keys that are not known may have been written to `dict`.
void open_dict(State& state, Dict& dict);
/// Code that is not followed may add to `value`, or set attributes of it.
void escape(State& state, Value value);
/// Code that is not followed may change or remove anything in the container.
void forget_contents(State& state, Value container);
/// The module may gain any name.
void open_module(State& state, Module& module);

/// Binds a variable of the running frame. An absent `value` deletes.
void store_variable(State& state, const Name* name, Value value);
/// The variable as it is stored, without raising. Absent if no scope has it.
Value peek_variable(const State& state, const Frame& frame, const Name* name);

/// Marks the rest of the C++ scope as a path that may not be taken.
class UncertainPath {
 public:
  explicit UncertainPath(State& state) : state_(state), outer_(state.active.uncertain_since) {
    state.active.uncertain_since = state.heap.now();
  }
  UncertainPath(const UncertainPath&) = delete;
  UncertainPath& operator=(const UncertainPath&) = delete;
  ~UncertainPath() { state_.active.uncertain_since = outer_; }

 private:
  State& state_;
  uint32_t outer_;
};

}  // namespace kilter::imports
