#include "imports/evaluation/formatting.h"

#include <algorithm>

#include "imports/evaluation/attributes.h"
#include "imports/evaluation/exceptions.h"
#include "imports/evaluation/items.h"
#include "imports/evaluation/mutation.h"
#include "support/text.h"

namespace kilter::imports {
namespace {

Value unknown_text() { return unknown(Value::not_none); }

Value exception_text(State& state, const Instance& exception) {
  const Value arguments = exception.attributes->get("args"_hash);
  const bool is_plain = arguments.is(Kind::tuple) && arguments.sequence->exact() && arguments.sequence->size == 1 &&
                        arguments.sequence->data[0].is_constant() && !inherits(exception.type, state.types.key_error);
  return state.facts.tag(is_plain ? to_str(state, arguments.sequence->data[0]) : unknown_text(), exception.fact);
}

Value instance_text(State& state, Value value) {
  if (const Value method = special_method(value, "__str__"_name); !method.is_absent()) {
    const Value text = method.is(Kind::function) ? call_special(state, value, method, {}) : unknown_text();
    if (text.raised()) drop_exception(state);
    return state.facts.tag(text.is_string() ? text : unknown_text(), value.fact);
  }
  if (value.instance->type->is_exception) return exception_text(state, *value.instance);
  return value.instance->payload.is_string() ? unwrapped(value) : unknown_text();
}

Value sequence_repr(State& state, Value value) {
  const std::span<const Value> items = value.sequence->items();
  if (!value.sequence->exact() || !std::ranges::all_of(items, &Value::is_constant)) return unknown_text();
  std::vector<std::string> pieces;
  for (const Value item : items) {
    const Value piece = to_repr(state, item);
    if (!piece.is_string()) return piece;
    pieces.emplace_back(piece.view());
  }
  const std::string inside = kilter::join(pieces, ", ");
  return state.heap.string(value.is(Kind::list) ? "[" + inside + "]" : "(" + inside + (items.size() == 1 ? ",)" : ")"));
}

/// The value of a field such as `0`, `name` or `name.attribute`.
Value field_value(std::string_view field, const Arguments& arguments, size_t& next_position) {
  const std::vector<std::string_view> parts = split(field, '.');
  const std::optional<long long> number = parse_integer(parts[0]);
  Value value = absent();
  if (parts[0].empty() || number) {
    const size_t position = number ? static_cast<size_t>(*number) : next_position++;
    if (position < arguments.positional.size()) value = arguments.positional[position];
  } else {
    value = arguments.keyword(hash_text(parts[0]));
  }
  for (size_t i = 1; i < parts.size() && !value.is_absent(); ++i) {
    value = contains(parts[i], "[") ? absent() : peek_attribute(value, Name(parts[i]));
  }
  return value.or_else(unknown());
}

}  // namespace

Value to_str(State& state, Value value) {
  if (value.is_string()) return value;
  return value.is(Kind::instance) ? instance_text(state, value) : to_repr(state, value);
}

Value to_repr(State& state, Value value) {
  const auto needs_no_escape = [](char letter) {
    return letter >= ' ' && letter <= '~' && letter != '\'' && letter != '\\';
  };
  switch (value.kind) {
    case Kind::none: return string("None"_name);
    case Kind::boolean: return string(value.integer != 0 ? "True"_name : "False"_name);
    case Kind::integer: return state.heap.string(std::to_string(value.integer));
    case Kind::string:
      if (!std::ranges::all_of(value.view(), needs_no_escape)) return unknown_text();
      return state.heap.string("'" + std::string(value.view()) + "'");
    case Kind::tuple:
    case Kind::list: return sequence_repr(state, value);
    case Kind::instance: return state.facts.tag(unknown_text(), value.instance->fact);
    default: return unknown_text();
  }
}

Value format_value(State& state, Value value, Value specification) {
  if (!specification.is_string() || !special_method(value, "__format__"_name).is_absent()) return unknown_text();
  const std::string_view wanted = specification.view();
  const bool is_plain =
      wanted.empty() || (wanted == "s" && value.is_string()) || (wanted == "d" && value.is(Kind::integer));
  return is_plain ? to_str(state, value) : unknown_text();
}

Value format_percent(State& state, std::string_view pattern, Value values) {
  if (values.is_unknown() || (values.is(Kind::tuple) && !values.sequence->exact())) return unknown_text();
  std::span<const Value> remaining = values.is(Kind::tuple) ? values.sequence->items() : std::span(&values, 1);
  std::string text;
  for (size_t mark = pattern.find('%'); mark != std::string_view::npos; mark = pattern.find('%')) {
    text += pattern.substr(0, mark);
    pattern.remove_prefix(mark + 1);
    Value value = unknown();
    if (pattern.starts_with('%')) {
      value = string("%"_name);
    } else if (pattern.starts_with('(') && values.is(Kind::dict) && contains(pattern, ")")) {
      const std::string_view key = before(pattern.substr(1), ')');
      value = values.dict->get(hash_text(key));
      pattern.remove_prefix(key.size() + 2);
    } else if (!remaining.empty()) {
      value = remaining.front();
      remaining = remaining.subspan(1);
    }
    const char conversion = pattern.empty() ? '\0' : pattern.front();
    Value piece = unknown();
    if (conversion == 's' || conversion == '%') piece = to_str(state, value);
    if (conversion == 'r' || ((conversion == 'd' || conversion == 'i') && value.is(Kind::integer))) {
      piece = to_repr(state, value);
    }
    if (!piece.is_string() || text.size() > Heap::longest_string) return state.facts.tag(unknown_text(), piece.fact);
    text += piece.view();
    pattern.remove_prefix(1);
  }
  return state.heap.string(text.append(pattern));
}

Value format_braces(State& state, std::string_view pattern, const Arguments& arguments) {
  std::string text;
  size_t next_position = 0;
  for (size_t mark = pattern.find_first_of("{}"); mark != std::string_view::npos; mark = pattern.find_first_of("{}")) {
    text += pattern.substr(0, mark);
    pattern.remove_prefix(mark);
    if (pattern.starts_with("{{") || pattern.starts_with("}}")) {
      text += pattern.front();
      pattern.remove_prefix(2);
      continue;
    }
    const std::string_view field = before(pattern.substr(1), '}');
    if (pattern.front() == '}' || field.size() + 1 == pattern.size() || contains(field, "{")) return unknown_text();
    pattern.remove_prefix(field.size() + 2);
    const std::string_view head = before(field, ':');
    const std::string_view specification = field.substr(std::min(head.size() + 1, field.size()));
    Value value = field_value(before(head, '!'), arguments, next_position);
    if (contains(head, "!")) value = head.ends_with('s') ? to_str(state, value) : to_repr(state, value);
    const Value piece = format_value(state, value, state.heap.string(specification));
    if (!piece.is_string() || text.size() > Heap::longest_string) return state.facts.tag(unknown_text(), piece.fact);
    text += piece.view();
  }
  return state.heap.string(text.append(pattern));
}

}  // namespace kilter::imports
