#include <algorithm>
#include <numeric>

#include "imports/evaluation/budget.h"
#include "imports/evaluation/exceptions.h"
#include "imports/evaluation/items.h"
#include "imports/evaluation/mutation.h"
#include "imports/evaluation/operators.h"
#include "imports/models/conversions.h"
#include "imports/models/methods.h"
#include "support/text.h"

namespace kilter::imports {
namespace {

using syntax::Op;

bool is_listed(std::string_view names, std::string_view name) {
  for (size_t at = names.find(name); at != std::string_view::npos; at = names.find(name, at + 1)) {
    if (at > 0 && names[at - 1] == ' ' && names[at + name.size()] == ' ') return true;
  }
  return false;
}

/// The position of the first item equal to `wanted`, or the size if there is none. Nothing if that is not known.
std::optional<uint32_t> position_of(State& state, const Sequence& sequence, Value wanted) {
  charge_items(state, sequence.size);
  for (uint32_t i = 0; i < sequence.size; ++i) {
    const Truth same = equals(state, sequence.data[i].plain(), wanted);
    if (same != Truth::no) return same == Truth::yes ? std::optional(i) : std::nullopt;
  }
  return sequence.open ? std::nullopt : std::optional(sequence.size);
}

void remove_at(State& state, Sequence& list, uint32_t position) {
  if (state.uncertain_for(list)) {
    list.data[position].flags |= Value::maybe;
    list.has_maybe = true;
  } else {
    std::copy(list.data + position + 1, list.data + list.size--, list.data + position);
  }
}

Value remove_item(Call& call, Value self) {
  State& state = call.state;
  const std::optional<uint32_t> position = position_of(state, *self.sequence, call[0]);
  if (position == self.sequence->size) return raise_unproven(state, state.types.value_error);
  if (position) {
    remove_at(state, *self.sequence, *position);
    return none();
  }
  // Only the items that might be equal might go.
  for (Value& item : self.sequence->items()) {
    if (equals(state, item.plain(), call[0]) != Truth::no) item.flags |= Value::maybe;
  }
  self.sequence->has_maybe = true;
  return state.risky(risk::other_error, Value::falsy);
}

Value pop_item(Call& call, Value self) {
  Sequence& list = *self.sequence;
  const Value index = call[0].or_else(integer(-1));
  if (!index.is_integer() || !list.exact()) {
    const bool was_open = list.open;
    forget_contents(call.state, self);
    list.open = was_open;
    return call.state.risky(risk::other_error);
  }
  const Value item = get_item(call.state, self, index);
  if (!item.raised())
    remove_at(call.state, list, static_cast<uint32_t>(index.integer < 0 ? index.integer + list.size : index.integer));
  return item;
}

Value run_sequence_method(Call& call, Value self, const Name* name) {
  State& state = call.state;
  Sequence& list = *self.sequence;
  switch (name->hash) {
    case "append"_hash: append_item(state, list, call[0].or_else(unknown())); return none();
    case "extend"_hash:
      return apply_in_place(state, Op::add, self, call[0].or_else(unknown())).raised() ? raised() : none();
    case "insert"_hash: {
      const int64_t index = call[0].is_integer() ? call[0].integer : 0;
      const Value item = call[1].or_else(unknown()).with(call[0].is_integer() ? 0 : Value::maybe);
      insert_item(state, list, static_cast<size_t>(index < 0 ? std::max<int64_t>(0, index + list.size) : index), item);
      return none();
    }
    case "remove"_hash: return remove_item(call, self);
    case "pop"_hash: return pop_item(call, self);
    case "copy"_hash: return get_slice(state, self, {none(), none(), none()});
    case "clear"_hash: return set_slice(state, self, {none(), none(), none()}, absent());
    case "index"_hash: {
      const auto position = list.exact() && call.size() == 1 ? position_of(state, list, call[0]) : std::nullopt;
      if (!position) return state.risky(risk::other_error, Value::not_none);
      return *position < list.size ? integer(*position) : raise_unproven(state, state.types.value_error);
    }
    case "sort"_hash: {
      const Sequence* sorted = sorted_items(call, list);
      if (sorted == nullptr) return raised();
      std::ranges::copy(sorted->items().first(std::min(sorted->size, list.size)), list.data);
      list.has_maybe |= sorted->has_maybe || state.uncertain_for(list);
      return none();
    }
    case "reverse"_hash:
      std::ranges::reverse(list.items());
      list.has_maybe |= state.uncertain_for(list);
      return none();
    default: return unknown(Value::not_none);
  }
}

Value update_dict(Call& call, Dict& dict) {
  State& state = call.state;
  const Value source = unwrapped(call[0]);
  if (source.is(Kind::dict)) {
    write_entries(state, dict, *source.dict);
  } else if (!source.is_absent()) {
    const Sequence* pairs = consume(state, source.is(Kind::instance) ? unknown() : source);
    if (pairs == nullptr) return raised();
    for (const Value pair : pairs->items()) {
      const bool is_pair = pair.is_sequence() && pair.sequence->exact() && pair.sequence->size == 2;
      const Value key = is_pair ? pair.sequence->data[0] : unknown();
      const Value value = is_pair ? pair.sequence->data[1] : unknown();
      write_key(state, dict, key, pair.has(Value::maybe) ? join(read_key(state, dict, key), value) : value);
    }
    if (pairs->open) write_key(state, dict, unknown(), unknown());
  }
  for (const auto& [name, value] : call.arguments.keywords) write_entry(state, dict, name, value);
  if (call.arguments.open) open_dict(state, dict);
  return none();
}

/// What `dict.get` gives.
Value value_or(Value found, Value fallback) {
  return found.has(Value::maybe) ? join(found, fallback).plain() : found.or_else(fallback);
}

Value run_dict_method(Call& call, Value self, const Name* name) {
  State& state = call.state;
  Dict& dict = *self.dict;
  switch (name->hash) {
    case "get"_hash: {
      const Value found = read_key(state, dict, call[0]);
      // A module that may be imported is worth more to what follows than the doubt is.
      const bool is_own =
          found.module() != nullptr && found.module()->top_package() == state.checked_module().top_package();
      return value_or(is_own ? found.plain() : found, call[1].or_else(none()));
    }
    case "setdefault"_hash: {
      // Packages that give a variable the same default do not rely on each other, as a read would record.
      if (dict.role == Dict::Role::variables && call[0].is_string() && call[1].is_string() &&
          equals(state, dict.get(call[0].text), call[1]) == Truth::yes) {
        write_key(state, dict, call[0], call[1]);
        return call[1];
      }
      const Value found = read_key(state, dict, call[0]);
      if (!found.is_absent() && !found.has(Value::maybe)) return found;
      // A table of lists that is filled on uncertain paths keeps the list that it may have.
      const Value value = found.is_container() ? found.plain() : value_or(found, call[1].or_else(none()));
      write_key(state, dict, call[0], value);
      return value;
    }
    case "pop"_hash: {
      const Value found = read_key(state, dict, call[0]);
      if (found.is_absent()) return call.size() > 1 ? call[1] : raise_unproven(state, state.types.key_error);
      write_key(state, dict, call[0], absent());
      return call.size() > 1 ? value_or(found, call[1]) : found.plain();
    }
    case "keys"_hash: return list_of(state, dict, DictPart::keys);
    case "values"_hash: return list_of(state, dict, DictPart::values);
    case "items"_hash: return list_of(state, dict, DictPart::items);
    case "update"_hash: return update_dict(call, dict);
    case "fromkeys"_hash: {
      const Value result =
          convert(state, Kind::set, {call.arguments.positional.first(std::min<size_t>(1, call.size()))});
      if (!result.is(Kind::set)) return result;
      for (Dict::Entry& entry : result.dict->entries())
        entry.value = call[1].or_else(none()).with(entry.value.flags & Value::maybe);
      return value_of(result.dict);
    }
    case "__getitem__"_hash: return get_item(state, self, call[0]);
    case "__setitem__"_hash: return set_item(state, self, call[0], call[1].or_else(unknown()));
    default: forget_contents(state, self); return state.risky(risk::other_error);
  }
}

Value run_set_method(Call& call, Value self, const Name* name) {
  State& state = call.state;
  Dict& set = *self.dict;
  const auto combined = [&](Op op) {
    Value result = run_builtin_method(call, self, "copy"_name);
    for (size_t i = 0; i < call.size() && !result.raised(); ++i) {
      const Value other = convert(state, Kind::set, {call.arguments.positional.subspan(i, 1)});
      result = other.raised() ? other : apply_binary(state, op, result, other);
    }
    return call.arguments.open ? unknown(Value::not_none) : result;
  };
  switch (name->hash) {
    case "add"_hash: write_key(state, set, call[0], none()); return none();
    case "remove"_hash:
      if (!read_key(state, set, call[0]).is(Kind::none)) state.active.risks |= risk::other_error;
      [[fallthrough]];
    case "discard"_hash: write_key(state, set, call[0], absent()); return none();
    case "update"_hash:
      for (const Value more : call.arguments.positional) {
        const Sequence* items = consume(state, more);
        if (items == nullptr) return raised();
        write_entries(state, set, *make_set(state, *items).dict);
      }
      set.open |= call.arguments.open;
      return none();
    case "union"_hash: return combined(Op::bit_or);
    case "intersection"_hash: return combined(Op::bit_and);
    case "difference"_hash: return combined(Op::subtract);
    case "issubset"_hash: return apply_unary(state, Op::not_, combined(Op::subtract));
    case "isdisjoint"_hash: return apply_unary(state, Op::not_, combined(Op::bit_and));
    case "issuperset"_hash:
    case "symmetric_difference"_hash: return unknown(Value::not_none);
    default: forget_contents(state, self); return state.risky(risk::other_error);
  }
}

}  // namespace

bool has_builtin_method(Kind kind, std::string_view name) {
  switch (kind) {
    case Kind::string:
      return is_listed(
          " startswith endswith join format split replace lower upper strip lstrip rstrip rsplit partition rpartition "
          "splitlines find rfind index rindex count removeprefix removesuffix capitalize casefold center encode "
          "expandtabs format_map isalnum isalpha isascii isdecimal isdigit isidentifier islower isnumeric isprintable "
          "isspace istitle isupper ljust rjust maketrans swapcase title translate zfill ",
          name);
    case Kind::tuple: return is_listed(" index count ", name);
    case Kind::list: return is_listed(" append extend insert remove pop copy clear index count sort reverse ", name);
    case Kind::dict:
      return is_listed(
          " get items keys values update setdefault pop copy clear popitem fromkeys __getitem__ __setitem__ "
          "__contains__ ",
          name);
    case Kind::set:
      return is_listed(
          " add update remove discard union intersection difference copy clear pop issubset issuperset isdisjoint "
          "symmetric_difference difference_update intersection_update symmetric_difference_update __contains__ ",
          name);
    default: return false;
  }
}

Value run_builtin_method(Call& call, Value self, const Name* name) {
  State& state = call.state;
  if (self.is_string()) return run_string_method(call, self.view(), name);
  if (self.is(Kind::property)) {
    return name->hash == "setter"_hash ? state.heap.pair(Kind::property, self.pair->first, call[0]) : self;
  }
  if (self.is_sequence()) return run_sequence_method(call, self, name);
  if (!self.is_table()) return call_unknown(state, standard_object(), call.arguments);
  if (name->hash == "__contains__"_hash) return boolean(holds_item(state, self, call[0]));
  if (name->hash == "copy"_hash) {
    const Value copy = state.heap.table(self.kind);
    write_entries(state, *copy.dict, *self.dict);
    return copy;
  }
  return self.is(Kind::dict) ? run_dict_method(call, self, name) : run_set_method(call, self, name);
}

Sequence* sorted_items(Call& call, const Sequence& items) {
  State& state = call.state;
  const Value key = call.arguments.keyword("key"_hash);
  const Truth reverse = truth(state, call.arguments.keyword("reverse"_hash));
  std::vector<std::pair<Value, Value>> keyed;
  constexpr size_t most_keyed = 256;
  bool known = reverse != Truth::unknown && (key.is_omitted() || items.size <= most_keyed);
  for (const Value item : items.items()) {
    const Value rank = key.is_omitted() || !known ? item.plain() : call_with(state, key, {item.plain()});
    if (rank.raised()) return nullptr;
    known = known && order(rank, keyed.empty() ? rank : keyed.front().first).has_value();
    keyed.emplace_back(rank, item);
  }
  charge_items(state, 8 * keyed.size());
  // A merge sort stays within bounds even if the comparison turns out to be unknown.
  if (known) {
    std::ranges::stable_sort(keyed, [&](const auto& left, const auto& right) {
      const auto ordering = reverse == Truth::yes ? order(right.first, left.first) : order(left.first, right.first);
      known = known && ordering.has_value();
      return ordering && std::is_lt(*ordering);
    });
  }
  Sequence* sorted = state.heap.list().sequence;
  for (const auto& [rank, item] : keyed) state.heap.append(*sorted, item);
  sorted->open = items.open;
  sorted->fact = items.fact;
  // The items are right but their positions are not known.
  sorted->has_maybe |= !known && keyed.size() > 1;
  return sorted;
}

}  // namespace kilter::imports
