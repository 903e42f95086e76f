#pragma once

#include "imports/evaluation/state.h"

namespace kilter::imports {

/// `object.name`
Value get_attribute(State& state, Value object, const Name* name);
/// As `get_attribute`, but absent where that would raise without running any code, and flagged `maybe` in doubt.
Value find_attribute(State& state, Value object, const Name* name);
/// As `object.__getattribute__` finds it: without the instance's own hooks.
Value find_stored_attribute(State& state, Value instance, const Name* name);
/// What `hasattr` and `getattr` with a default see: absent if the lookup raises AttributeError.
Value probe_attribute(State& state, Value object, const Name* name);
/// What is recorded, running nothing and binding nothing. Absent if nothing is.
Value peek_attribute(Value object, const Name& name);

/// An absent `value` deletes.
Value set_attribute(State& state, Value object, const Name* name, Value value);
/// As `object.__setattr__` does it: without the instance's own hook.
Value store_attribute(State& state, Value object, const Name* name, Value value);

/// The first definition in the class's order of lookup. Unknown past an unknown base, and absent if there is none.
Value class_attribute(const Class& type, const Name* name);
/// The method of an instance's class that an operator calls. Absent for other values, or where a built-in one serves.
Value special_method(Value object, const Name* name);
/// What an attribute of `type` is when it is read through `instance`, or through the class if that is absent.
Value bind(State& state, Value attribute, Value instance, Class* type);

/// The dict behind `vars(object)`. Null if there is none, or it is not known.
Dict* namespace_of(State& state, Value object);

inline bool is_dunder(std::string_view name) {
  return name.size() > 4 && name.starts_with("__") && name.ends_with("__");
}

}  // namespace kilter::imports
