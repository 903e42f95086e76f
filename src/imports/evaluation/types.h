#pragma once

#include "imports/values/heap.h"

namespace kilter::imports {

/// The built-in classes that the interpreter itself refers to.
struct Types {
  Class* object = nullptr;
  Class* type = nullptr;
  Class* module = nullptr;
  Class* function = nullptr;
  Class* none = nullptr;
  Class* bool_ = nullptr;
  Class* int_ = nullptr;
  Class* float_ = nullptr;
  Class* str = nullptr;
  Class* bytes = nullptr;
  Class* tuple = nullptr;
  Class* list = nullptr;
  Class* dict = nullptr;
  Class* set = nullptr;
  Class* property = nullptr;

  Class* base_exception = nullptr;
  Class* exception = nullptr;
  Class* assertion_error = nullptr;
  Class* attribute_error = nullptr;
  Class* file_not_found_error = nullptr;
  Class* import_error = nullptr;
  Class* index_error = nullptr;
  Class* key_error = nullptr;
  Class* lookup_error = nullptr;
  Class* module_not_found_error = nullptr;
  Class* name_error = nullptr;
  Class* not_implemented_error = nullptr;
  Class* os_error = nullptr;
  Class* stop_iteration = nullptr;
  Class* syntax_error = nullptr;
  Class* system_exit = nullptr;
  Class* type_error = nullptr;
  Class* value_error = nullptr;
  /// Death by a signal. It has no base, so no handler matches it.
  Class* crash = nullptr;

  /// Null where the class is not known, or not modelled.
  [[nodiscard]] Class* of(Value value) const;
};

/// Makes the built-in classes, and binds those that have a name there in `builtins`.
Types make_types(Heap& heap, Dict& builtins);

}  // namespace kilter::imports
