#pragma once

#include <vector>

#include "imports/evaluation/state.h"

// A call that is not followed to its end may still have changed things. What it might change is read off its
// syntax, and forgotten, so that nothing stale goes on to prove an error.

namespace kilter::imports {

struct Effects {
  struct Write {
    enum class Kind : uint8_t { attribute, any_attribute, addition, removal };

    Kind kind = Kind::addition;
    /// The expression for what is written to.
    const syntax::Node* object = nullptr;
    /// The attribute, or the key if it is a constant string.
    const Name* name = nullptr;
  };

  std::vector<Write> writes;
  /// Variables that are declared `global` or `nonlocal`.
  std::vector<const Name*> outer_variables;
  std::vector<const syntax::Node*> callees;
  /// It may bind any name in its own module.
  bool writes_own_module = false;
  /// It may bind any name in a module that it finds by name or on the stack.
  bool writes_other_module = false;
  bool loads_library = false;
  /// The parameter that it certainly returns, as many decorators do.
  const Name* returned_parameter = nullptr;
  /// The variable that names a module which it imports.
  const Name* imported_variable = nullptr;
};

/// The effects of a `def` or `lambda`.
Effects summarise_effects(const syntax::Node& definition, const syntax::Body* body);

const Effects& effects_of(State& state, Function& function);
/// Forgets what the function might change. `scope` holds its parameters, and is null if they are not known.
void apply_effects(State& state, Function& function, Scope* scope);

}  // namespace kilter::imports
