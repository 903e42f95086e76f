#pragma once

#include <optional>

#include "imports/evaluation/items.h"
#include "imports/evaluation/state.h"

namespace kilter::imports {

Value evaluate(State& state, const syntax::Node& node);

struct Condition {
  Truth truth = Truth::unknown;
  FactId fact = 0;
  bool raised = false;
};

Condition test(State& state, const syntax::Node& node);

/// Evaluates an annotation if Python would do so where it stands.
Value evaluate_annotation(State& state, const syntax::Node& node);
/// Nothing if it raises.
std::optional<Slice> evaluate_slice(State& state, const syntax::Node& node);
/// The name after a dot, mangled if it is private to a class.
const Name* attribute_name(State& state, const syntax::Node& name);
/// `__x` as it is known outside the class `owner`.
const Name* mangled(State& state, const Name* name, const Name* owner);

}  // namespace kilter::imports
