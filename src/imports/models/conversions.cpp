#include "imports/models/conversions.h"

#include <algorithm>
#include <charconv>

#include "imports/evaluation/definitions.h"
#include "imports/evaluation/exceptions.h"
#include "imports/evaluation/formatting.h"
#include "imports/evaluation/items.h"
#include "imports/evaluation/mutation.h"
#include "imports/evaluation/operators.h"
#include "imports/models/methods.h"
#include "support/text.h"

namespace kilter::imports {
namespace {

Value unknown_number(State& state) { return state.risky(risk::other_error, Value::not_none); }

Value to_integer(Call& call) {
  const Value value = unwrapped(call[0].or_else(integer(0)));
  if (value.is_integer()) return integer(value.integer);
  if (!value.is_string() || call.size() > 1 || !call.arguments.keywords.empty()) return unknown_number(call.state);
  if (const std::optional<long long> number = parse_integer(trim(value.view()))) return integer(*number);
  const bool may_be_number =
      !value.view().empty() && value.view().find_first_not_of("0123456789_+- \t\n") == std::string_view::npos;
  return may_be_number || !is_ascii(value.view()) ? unknown_number(call.state)
                                                  : raise_unproven(call.state, call.state.types.value_error);
}

Value to_real(Call& call) {
  const Value value = unwrapped(call[0].or_else(integer(0)));
  if (value.is_number()) return real(value.number());
  if (!value.is_string() || value.view().find_first_not_of("0123456789.") != std::string_view::npos)
    return unknown_number(call.state);
  double number = 0;
  const auto [end, error] = std::from_chars(value.view().begin(), value.view().end(), number);
  return error == std::errc{} && end == value.view().end() ? real(number) : unknown_number(call.state);
}

Value to_container(Call& call, Kind kind) {
  State& state = call.state;
  const Sequence* items = consume(state, call[0].or_else(state.heap.list()));
  if (items == nullptr) return raised();
  if (kind == Kind::set) return make_set(state, *items);
  const Value result = state.heap.sequence(kind, items->items());
  result.sequence->open = items->open;
  result.sequence->has_maybe |= items->has_maybe;
  result.sequence->fact = items->fact;
  return result;
}

/// `type(value)` or `type(name, bases, namespace)`.
Value to_class(Call& call) {
  State& state = call.state;
  if (call.size() == 1) {
    Class* type = state.types.of(call[0]);
    return type != nullptr ? value_of(type) : unknown(Value::truthy | Value::not_none);
  }
  if (!call[0].is_string() || !call[1].is(Kind::tuple) || !call[1].sequence->exact() || !call[2].is(Kind::dict)) {
    return unknown(Value::truthy | Value::not_none);
  }
  Class* type = make_class(state, call[0].text, call[1].sequence->items());
  write_entries(state, type->attributes, *call[2].dict);
  type->open = !call[2].dict->complete() || !type->metaclass.is_absent();
  return value_of(type);
}

}  // namespace

Value convert(State& state, Kind kind, const Arguments& arguments) {
  Call call{state, arguments};
  if (arguments.open && kind != Kind::dict)
    return call_unknown(state, standard_object(), arguments).with(Value::not_none);
  switch (kind) {
    case Kind::none: return none();
    case Kind::boolean: return boolean(truth(state, call[0]));
    case Kind::integer: return to_integer(call);
    case Kind::real: return to_real(call);
    case Kind::string:
      return call.size() > 1 ? unknown(Value::not_none) : to_str(state, call[0].or_else(string(""_name)));
    case Kind::tuple:
    case Kind::list:
    case Kind::set: return to_container(call, kind);
    case Kind::dict: {
      const Value dict = state.heap.table(Kind::dict);
      return run_builtin_method(call, dict, "update"_name).raised() ? raised() : dict;
    }
    case Kind::class_: return to_class(call);
    case Kind::property:
      return state.heap.pair(kind, call.get(0, "fget"_hash).or_else(unknown()), call.get(1, "fset"_hash));
    case Kind::class_method:
    case Kind::static_method: return state.heap.pair(kind, call[0].or_else(unknown()));
    default: return unknown(Value::not_none | Value::standard);
  }
}

}  // namespace kilter::imports
