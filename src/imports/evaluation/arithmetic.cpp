#include <algorithm>
#include <cmath>

#include "imports/evaluation/attributes.h"
#include "imports/evaluation/calls.h"
#include "imports/evaluation/exceptions.h"
#include "imports/evaluation/formatting.h"
#include "imports/evaluation/items.h"
#include "imports/evaluation/mutation.h"
#include "imports/evaluation/operators.h"

namespace kilter::imports {
namespace {

using syntax::Op;

std::optional<int64_t> power(int64_t base, int64_t exponent) {
  if (exponent < 0 || exponent > 63) return std::nullopt;
  int64_t result = 1;
  for (; exponent > 0; --exponent) {
    if (__builtin_mul_overflow(result, base, &result)) return std::nullopt;
  }
  return result;
}

/// Nothing if it does not fit in 64 bits, or raises.
std::optional<int64_t> integer_result(Op op, int64_t left, int64_t right) {
  int64_t result = 0;
  const auto unless = [&result](bool overflows) { return overflows ? std::nullopt : std::optional(result); };
  switch (op) {
    case Op::add: return unless(__builtin_add_overflow(left, right, &result));
    case Op::subtract: return unless(__builtin_sub_overflow(left, right, &result));
    case Op::multiply: return unless(__builtin_mul_overflow(left, right, &result));
    case Op::floor_divide:
    case Op::modulo: {
      if (right <= 0) return std::nullopt;
      const bool rounds_down = left % right < 0;
      if (op == Op::modulo) return (left % right) + (rounds_down ? right : 0);
      return (left / right) - (rounds_down ? 1 : 0);
    }
    case Op::power: return power(left, right);
    case Op::shift_left: {
      const std::optional<int64_t> factor = power(2, right);
      return factor ? integer_result(Op::multiply, left, *factor) : std::nullopt;
    }
    case Op::shift_right: return right < 0 ? std::nullopt : std::optional(left >> std::min<int64_t>(right, 63));
    case Op::bit_or: return left | right;
    case Op::bit_xor: return left ^ right;
    case Op::bit_and: return left & right;
    default: return std::nullopt;
  }
}

Value number_result(Op op, Value left, Value right) {
  if (left.is_integer() && right.is_integer() && op != Op::divide) {
    const std::optional<int64_t> result = integer_result(op, left.integer, right.integer);
    if (!result) return unknown(Value::not_none);
    const bool is_logical = left.is(Kind::boolean) && right.is(Kind::boolean) && op >= Op::bit_or;
    return is_logical ? boolean(*result != 0) : integer(*result);
  }
  switch (op) {
    case Op::add: return real(left.number() + right.number());
    case Op::subtract: return real(left.number() - right.number());
    case Op::multiply: return real(left.number() * right.number());
    case Op::divide: return right.number() != 0 ? real(left.number() / right.number()) : unknown(Value::not_none);
    default: return unknown(Value::not_none);
  }
}

Value concatenated(State& state, Kind kind, std::initializer_list<Value> parts, int64_t times = 1) {
  const Value result = state.heap.sequence(kind);
  for (; times > 0; --times) {
    for (const Value part : parts) {
      if (part.is_sequence()) {
        extend_items(state, *result.sequence, *part.sequence);
      } else {
        result.sequence->open = true;
      }
    }
  }
  return result;
}

Value repeated(State& state, Value what, int64_t times) {
  constexpr int64_t most_times = 256;
  if (times > most_times) return unknown(Value::not_none);
  if (what.is_sequence() && what.sequence->size <= most_times) return concatenated(state, what.kind, {what}, times);
  if (!what.is_string() || what.view().size() > Heap::longest_string / most_times) return unknown(Value::not_none);
  std::string text;
  for (; times > 0; --times) text += what.view();
  return state.heap.string(text);
}

Value set_result(State& state, Op op, Value left, Value right) {
  const Sequence* members = iterate(state, left);
  const Value kept = state.heap.list();
  kept.sequence->open = members->open;
  if (op == Op::bit_or) {
    extend_items(state, *kept.sequence, *members);
    extend_items(state, *kept.sequence, *iterate(state, right));
    return make_set(state, *kept.sequence);
  }
  for (const Value member : members->items()) {
    const Truth in_right = holds_item(state, right, member.plain());
    const Truth stays = op == Op::bit_and ? in_right : negate(in_right);
    if (stays != Truth::no) state.heap.append(*kept.sequence, member.with(stays == Truth::yes ? 0 : Value::maybe));
  }
  return make_set(state, *kept.sequence);
}

Value union_of_dicts(State& state, const Dict& left, const Dict& right) {
  const Value result = state.heap.table(Kind::dict);
  write_entries(state, *result.dict, left);
  write_entries(state, *result.dict, right);
  return result;
}

/// `int | None` needs Python 3.10.
Value union_of_types(State& state, Value left, Value right) {
  constexpr int first_with_unions = 10;
  const auto is_plain_type = [&](Value side) {
    return side.is(Kind::none) ||
           (side.is(Kind::class_) && state.types.of(side) == state.types.type && !side.class_->is_standard);
  };
  if (state.python_minor() >= first_with_unions || !is_plain_type(left) || !is_plain_type(right)) {
    return unknown(Value::truthy | Value::not_none);
  }
  return raise_proven(state, state.types.type_error,
                      {.kind = Failure::Kind::newer_syntax,
                       .message = "unsupported operand types for |",
                       .name = "3.10",
                       .file = state.checked_frame().source->path});
}

Value builtin_result(State& state, Op op, Value left, Value right) {
  if (left.is_number() && right.is_number()) {
    const Value result = number_result(op, left, right);
    return result.is_unknown() ? state.risky(risk::other_error, Value::not_none) : result;
  }
  const bool is_set_like = (left.is(Kind::set) || left.is(Kind::list)) && right.is_container();
  switch (op) {
    case Op::add:
      if (left.is_string() && right.is_string())
        return state.heap.string(std::string(left.view()).append(right.view()));
      if (left.is_sequence() && (right.kind == left.kind || right.is_unknown())) {
        return concatenated(state, left.kind, {left, right});
      }
      if (left.is_unknown() && right.is(Kind::list)) return concatenated(state, Kind::list, {left, right});
      break;
    case Op::multiply:
      if (right.is_integer()) return repeated(state, left, right.integer);
      if (left.is_integer()) return repeated(state, right, left.integer);
      break;
    case Op::modulo:
      if (left.is_string()) return format_percent(state, left.view(), right);
      break;
    case Op::bit_or:
      if (left.is(Kind::dict) && right.is(Kind::dict)) return union_of_dicts(state, *left.dict, *right.dict);
      if (left.is(Kind::class_) || right.is(Kind::class_)) return union_of_types(state, left, right);
      [[fallthrough]];
    case Op::bit_and:
    case Op::subtract:
      if (is_set_like) return set_result(state, op, left, right);
      break;
    default: break;
  }
  return state.risky(risk::other_error, Value::not_none | ((left.flags | right.flags) & Value::standard));
}

std::pair<const Name*, const Name*> method_names(Op op) {
  switch (op) {
    case Op::add: return {"__add__"_name, "__radd__"_name};
    case Op::subtract: return {"__sub__"_name, "__rsub__"_name};
    case Op::multiply: return {"__mul__"_name, "__rmul__"_name};
    case Op::divide: return {"__truediv__"_name, "__rtruediv__"_name};
    case Op::modulo: return {"__mod__"_name, "__rmod__"_name};
    case Op::bit_or: return {"__or__"_name, "__ror__"_name};
    case Op::bit_and: return {"__and__"_name, "__rand__"_name};
    default: return {};
  }
}

}  // namespace

Value apply_unary(State& state, Op op, Value operand) {
  if (op == Op::not_) {
    const Value inner = unwrapped(operand);
    const FactId fact = inner.is_container() ? state.facts.combine(inner.fact, inner.object->fact) : operand.fact;
    return state.facts.tag(boolean(negate(truth(state, operand))), fact);
  }
  if (!operand.is_number()) return unknown(Value::not_none);
  if (op == Op::invert) return operand.is_integer() ? integer(~operand.integer) : unknown();
  return number_result(Op::multiply, operand, integer(op == Op::negate ? -1 : 1));
}

Value apply_binary(State& state, Op op, Value left, Value right) {
  if (left.is(Kind::instance) || right.is(Kind::instance)) {
    const auto [name, reflection] = method_names(op);
    if (name == nullptr) return state.risky(risk::other_error, Value::not_none);
    Value result = marker(Kind::not_implemented);
    if (const Value method = special_method(left, name); !method.is_absent()) {
      result = call_special(state, left, method, {right});
    }
    if (const Value method = special_method(right, reflection);
        !method.is_absent() && result.is(Kind::not_implemented)) {
      result = call_special(state, right, method, {left});
    }
    if (!result.is(Kind::not_implemented)) return result;
  }
  const Value result = builtin_result(state, op, unwrapped(left), unwrapped(right));
  if (result.raised()) return result;
  return state.facts.tag(result,
                         state.facts.combine(left.fact, op == Op::modulo ? state.facts.within(right) : right.fact));
}

Value apply_in_place(State& state, Op op, Value left, Value right) {
  if (left.is(Kind::list) && op == Op::add) {
    const Sequence* items = consume(state, right);
    if (items == nullptr) return raised();
    extend_items(state, *left.sequence, *items);
    return left;
  }
  if (left.is(Kind::dict) && op == Op::bit_or) {
    if (right.is(Kind::dict)) {
      write_entries(state, *left.dict, *right.dict);
    } else {
      open_dict(state, *left.dict);
    }
    return left;
  }
  if (left.is(Kind::instance) && op != Op::add && op != Op::bit_or) {
    forget_contents(state, left);
    return state.risky(risk::anything);
  }
  if (const Value method = special_method(left, op == Op::add ? "__iadd__"_name : "__ior__"_name); !method.is_absent())
    return call_special(state, left, method, {right});
  const Value result = apply_binary(state, op, left, right);
  // The result stands in for the old object here, but other holders of that must not trust it.
  if (left.is(Kind::set) || left.is(Kind::list) || left.is(Kind::instance)) forget_contents(state, left);
  return result;
}

}  // namespace kilter::imports
