#pragma once

#include <cstdint>
#include <vector>

#include "imports/source.h"
#include "imports/values/objects.h"
#include "support/function_ref.h"

namespace kilter::imports {

/// How a statement ends.
enum class Flow : uint8_t { next, break_, continue_, return_, raise };

/// What the decisions that led to a statement depend on.
struct Guard {
  /// Whether any decision was made since the module began.
  bool conditional = false;
  /// How many calls ago the last one was made.
  uint8_t distance = 0;
  FactId last = 0;
  /// Those that enclose the statement in its own function.
  FactId enclosing = 0;
};

/// A variable and a value that it had, or may have.
struct Binding {
  const Name* name = nullptr;
  Value value;
};

/// A way out of a loop, or out of one round of it, that may have been taken.
struct PossibleExit {
  bool taken = false;
  /// The values that variables would have had then.
  std::vector<Binding> bindings;
};

struct Loop {
  Loop* outer = nullptr;
  PossibleExit broke;
  PossibleExit continued;
};

/// A module body, class body or function that is running.
struct Frame {
  enum class Kind : uint8_t { module, class_body, function };

  Kind kind = Kind::module;
  /// It is not charged for its steps, and gives each function that it calls a budget of its own.
  bool sets_budgets = true;
  /// It goes on after an exception that is not proven.
  bool recovers = true;
  /// It may have returned already.
  bool may_have_returned = false;
  uint16_t comprehensions = 0;
  uint16_t tries = 0;
  uint16_t handlers = 0;
  /// How many enclosing statements may need to undo a write to a variable.
  uint16_t journals = 0;
  uint32_t offset = 0;  // of the current statement

  Frame* caller = nullptr;
  const Source* source = nullptr;
  Dict* globals = nullptr;
  /// Where assignments go.
  Dict* variables = nullptr;
  /// The innermost function or comprehension.
  Scope* scope = nullptr;
  Function* function = nullptr;
  Class* class_ = nullptr;  // whose body this is
  Loop* loop = nullptr;

  Guard guard;
  /// Every decision so far, which what it returns depends on.
  FactId decisions = 0;
  Value returned = absent();
  Sequence* yields = nullptr;
  /// In a generator that is used as a context manager: runs the body of the `with`.
  const FunctionRef<Value(Value)>* on_yield = nullptr;

  [[nodiscard]] bool is_model() const { return source->role == Source::Role::model; }
  [[nodiscard]] bool is_standard() const { return source->role == Source::Role::standard; }
};

}  // namespace kilter::imports
