#include "imports/evaluation/expressions.h"

#include <algorithm>

#include "imports/evaluation/attributes.h"
#include "imports/evaluation/calls.h"
#include "imports/evaluation/definitions.h"
#include "imports/evaluation/displays.h"
#include "imports/evaluation/exceptions.h"
#include "imports/evaluation/formatting.h"
#include "imports/evaluation/mutation.h"
#include "imports/evaluation/operators.h"
#include "support/text.h"

namespace kilter::imports {
namespace {

using syntax::Node;
using syntax::NodeKind;

Value missing_variable(State& state, const Name* name, Value found) {
  const Frame& frame = *state.frame;
  if (name->hash == "__class__"_hash && frame.function != nullptr && frame.function->owner != nullptr) {
    return value_of(frame.function->owner);
  }
  if (!frame.globals->complete() || frame.is_standard() || state.builtins->open) {
    return state.risky(risk::name_error, frame.is_standard() ? Value::standard : 0);
  }
  if (found.is(Kind::unbound)) {
    return raise_because_of(state, state.types.name_error, found,
                            "name '" + std::string(name->text) + "' is not defined");
  }
  // Without a handler to choose, going on loses less than raising would.
  return state.active.tries > 0 && frame.tries > 0 ? raise_unproven(state, state.types.name_error) : unknown();
}

Value load_variable(State& state, const Name* name) {
  const Value found = peek_variable(state, *state.frame, name);
  if (found.is_absent() || found.is(Kind::unbound)) return missing_variable(state, name, found);
  if (found.has(Value::maybe)) state.active.risks |= risk::name_error;
  return found.plain();
}

/// Evaluates on a path that may not be taken. Absent if it raises there.
Value evaluate_possibly(State& state, const Node& node) {
  const UncertainPath uncertain(state);
  const Value value = evaluate(state, node);
  return value.raised() && drop_exception(state) ? absent() : value;
}

/// `and` stops at the first operand that is false, and `or` at the first that is true.
Value evaluate_logical(State& state, const Node& node, Truth stops_at) {
  FactId fact = 0;
  bool in_doubt = false;
  for (const Node& operand : node.children()) {
    const Value value = in_doubt ? evaluate_possibly(state, operand) : evaluate(state, operand);
    if (value.raised()) return value;
    const bool is_last = &operand == &node.children().back();
    if (is_last && !in_doubt) return state.facts.tag(value, value.is_constant() ? fact : 0);
    const Truth holds = value.is_absent() ? stops_at : truth(state, value);
    if (holds == stops_at) {
      if (!in_doubt) return value;
      escape(state, value);
      // Whichever operand it stops at, the result's truth is the same.
      return {.flags = stops_at == Truth::yes ? uint8_t{Value::truthy | Value::not_none} : Value::falsy,
              .fact = value.fact};
    }
    in_doubt |= holds == Truth::unknown;
    fact = state.facts.combine(fact, value.fact);
  }
  return unknown();
}

Value evaluate_comparison(State& state, const Node& node) {
  Value left = evaluate(state, node[0]);
  Value result = boolean(true);
  for (const Node& comparand : node.children_from(1)) {
    const Value right = left.raised() ? left : evaluate(state, comparand[0]);
    const Value holds = right.raised() ? right : compare(state, comparand.op, left, right);
    if (holds.raised() || node.size == 2 || truth(state, holds) == Truth::no) return holds;
    if (!result.is_unknown()) result = state.facts.tag(holds, result.fact);
    left = right;
  }
  return result;
}

Value evaluate_conditional(State& state, const Node& node) {
  const Condition condition = test(state, node[0]);
  if (condition.raised) return raised();
  if (condition.truth != Truth::unknown) {
    const Value value = evaluate(state, node[condition.truth == Truth::yes ? 1 : 2]);
    return value.is_constant() ? state.facts.tag(value, condition.fact) : value;
  }
  const Value first = evaluate_possibly(state, node[1]);
  const Value second = first.raised() ? first : evaluate_possibly(state, node[2]);
  return second.raised() ? second : join(first, second).or_else(unknown()).plain();
}

Value evaluate_format_string(State& state, const Node& node) {
  std::string text;
  FactId fact = 0;
  bool known = true;
  for (const Node& part : node.children()) {
    const bool is_field = part.is(NodeKind::format_field);
    const Value value = evaluate(state, is_field ? part[0] : part);
    const Value specification = is_field && part[1].present() ? evaluate(state, part[1]) : string(""_name);
    if (value.raised() || specification.raised()) return raised();
    const bool as_repr = part.op == syntax::Op::convert_repr || part.op == syntax::Op::convert_ascii;
    const Value piece = format_value(state, as_repr ? to_repr(state, value) : value, specification);
    fact = state.facts.combine(state.facts.combine(fact, piece.fact), state.facts.within(value));
    known = known && piece.is_string();
    if (known) text += piece.view();
  }
  return state.facts.tag(known ? state.heap.string(text) : unknown(Value::not_none), fact);
}

Value evaluate_subscript(State& state, const Node& node) {
  const Value container = evaluate(state, node[0]);
  if (container.raised()) return container;
  if (node[1].is(NodeKind::slice)) {
    const std::optional<Slice> slice = evaluate_slice(state, node[1]);
    return slice ? get_slice(state, container, *slice) : raised();
  }
  const Value index = evaluate(state, node[1]);
  return index.raised() ? index : get_item(state, container, index);
}

/// What an annotation is worth matters to nothing, but the attributes that it reads must exist.
Value read_attributes(State& state, const Node& node) {
  if (node.is(NodeKind::attribute)) return evaluate(state, node);
  const bool has_parts =
      node.is(NodeKind::subscript) || node.is(NodeKind::tuple) || node.is(NodeKind::list) || node.is(NodeKind::binary);
  for (const Node& part : has_parts ? node.children() : std::span<const Node>()) {
    if (read_attributes(state, part).raised()) return raised();
  }
  return none();
}

Value evaluate_yield(State& state, const Node& node) {
  const Value value = node[0].present() ? evaluate(state, node[0]) : none();
  const Frame& frame = *state.frame;
  if (value.raised()) return value;
  if (frame.on_yield != nullptr) return (*frame.on_yield)(node.is(NodeKind::yield) ? value : unknown());
  if (frame.yields == nullptr) return unknown();
  if (node.is(NodeKind::yield)) {
    append_item(state, *frame.yields, value);
    return unknown();
  }
  const Sequence* items = consume(state, value);
  if (items == nullptr) return raised();
  extend_items(state, *frame.yields, *items);
  return unknown();
}

}  // namespace

Value evaluate(State& state, const Node& node) {
  switch (node.kind) {
    case NodeKind::name: return load_variable(state, node.text);
    case NodeKind::string: return string(node.text);
    case NodeKind::bytes: return {.kind = Kind::bytes, .text = node.text};
    case NodeKind::integer: return integer(node.integer);
    case NodeKind::real: return real(node.real);
    case NodeKind::none: return none();
    case NodeKind::true_: return boolean(true);
    case NodeKind::false_: return boolean(false);
    case NodeKind::ellipsis: return standard_object();
    case NodeKind::opaque: return unknown(Value::not_none | Value::standard);
    case NodeKind::format_string: return evaluate_format_string(state, node);
    case NodeKind::tuple:
    case NodeKind::list:
    case NodeKind::set: return evaluate_elements(state, node);
    case NodeKind::dict: return evaluate_dict(state, node);
    case NodeKind::list_comprehension:
    case NodeKind::set_comprehension:
    case NodeKind::dict_comprehension:
    case NodeKind::generator: return evaluate_comprehension(state, node);
    case NodeKind::attribute: {
      const Value object = evaluate(state, node[0]);
      return object.raised() ? object : get_attribute(state, object, attribute_name(state, node[1]));
    }
    case NodeKind::subscript: return evaluate_subscript(state, node);
    case NodeKind::call: return evaluate_call(state, node);
    case NodeKind::unary: {
      const Value operand = evaluate(state, node[0]);
      return operand.raised() ? operand : apply_unary(state, node.op, operand);
    }
    case NodeKind::binary: {
      const Value left = evaluate(state, node[0]);
      const Value right = left.raised() ? left : evaluate(state, node[1]);
      return right.raised() ? right : apply_binary(state, node.op, left, right);
    }
    case NodeKind::and_: return evaluate_logical(state, node, Truth::no);
    case NodeKind::or_: return evaluate_logical(state, node, Truth::yes);
    case NodeKind::compare: return evaluate_comparison(state, node);
    case NodeKind::conditional: return evaluate_conditional(state, node);
    case NodeKind::named: {
      const Value value = evaluate(state, node[1]);
      if (!value.raised()) store_variable(state, node[0].text, value);
      return value;
    }
    case NodeKind::lambda: return make_function(state, node);
    case NodeKind::yield:
    case NodeKind::yield_from: return evaluate_yield(state, node);
    case NodeKind::await:
    case NodeKind::starred: return evaluate(state, node[0]).raised() ? raised() : unknown();
    default: return unknown();
  }
}

Condition test(State& state, const Node& node) {
  const Value value = evaluate(state, node);
  if (value.raised()) return {.raised = true};
  const Value inner = unwrapped(value);
  const bool has_contents = inner.is_container() || (inner.is(Kind::instance) && inner.instance->type->is_exception);
  return {truth(state, value), has_contents ? state.facts.combine(value.fact, inner.object->fact) : value.fact};
}

Value evaluate_annotation(State& state, const Node& node) {
  constexpr int first_with_lazy_annotations = 14;
  const bool is_trivial = !node.present() || node.is(NodeKind::name) || node.is(NodeKind::string);
  const Frame& frame = *state.frame;
  if (is_trivial || frame.source->parsed.postpones_annotations || frame.is_standard() ||
      state.python_minor() >= first_with_lazy_annotations) {
    return none();
  }
  // Before 3.10, subscripts and unions of classes can fail too.
  return state.python_minor() < 10 ? evaluate(state, node) : read_attributes(state, node);
}

std::optional<Slice> evaluate_slice(State& state, const Node& node) {
  std::array<Value, 3> parts;
  for (size_t i = 0; i < parts.size(); ++i) {
    parts[i] = node[i].present() ? evaluate(state, node[i]) : none();
    if (parts[i].raised()) return std::nullopt;
  }
  return Slice{parts[0], parts[1], parts[2]};
}

const Name* mangled(State& state, const Name* name, const Name* owner) {
  if (!name->text.starts_with("__") || name->text.ends_with("__")) return name;
  const size_t start = owner->text.find_first_not_of('_');
  if (start == std::string_view::npos) return name;
  return state.heap.name("_" + std::string(owner->text.substr(start)) + std::string(name->text));
}

const Name* attribute_name(State& state, const Node& name) {
  const Function* function = state.frame->function;
  if (function == nullptr || function->owner == nullptr) return name.text;
  return mangled(state, name.text, function->owner->name);
}

}  // namespace kilter::imports
