#include "imports/evaluation/items.h"

#include <algorithm>

#include "imports/evaluation/attributes.h"
#include "imports/evaluation/budget.h"
#include "imports/evaluation/calls.h"
#include "imports/evaluation/definitions.h"
#include "imports/evaluation/exceptions.h"
#include "imports/evaluation/mutation.h"
#include "imports/evaluation/operators.h"
#include "support/text.h"

namespace kilter::imports {
namespace {

Sequence* unknown_items(State& state) {
  Sequence* items = state.heap.sequence(Kind::list).sequence;
  items->open = true;
  return items;
}

struct Bounds {
  int64_t start = 0;
  int64_t stop = 0;
  int64_t step = 1;
};

std::optional<Bounds> bounds_of(const Slice& slice, int64_t size) {
  for (const Value part : {slice.lower, slice.upper, slice.step}) {
    if (!part.is(Kind::none) && !part.is_integer()) return std::nullopt;
  }
  const int64_t step = slice.step.is_integer() ? std::clamp(slice.step.integer, -size - 1, size + 1) : 1;
  if (step == 0) return std::nullopt;
  const int64_t lowest = step > 0 ? 0 : -1;
  const int64_t highest = size + lowest;
  const auto place = [&](Value index, int64_t otherwise) {
    if (!index.is_integer()) return otherwise;
    return std::clamp(index.integer < 0 ? index.integer + size : index.integer, lowest, highest);
  };
  return Bounds{place(slice.lower, step > 0 ? lowest : highest), place(slice.upper, step > 0 ? highest : lowest), step};
}

/// Null if it is out of range.
template <typename T>
T* element_at(std::span<T> items, int64_t index) {
  if (index < 0) index += std::ssize(items);
  return index >= 0 && index < std::ssize(items) ? &items[static_cast<size_t>(index)] : nullptr;
}

Value sequence_item(State& state, const Sequence& sequence, int64_t index) {
  if (!sequence.exact()) return state.risky(risk::other_error);
  const Value* item = element_at(sequence.items(), index);
  return item != nullptr ? *item : raise_unproven(state, state.types.index_error);
}

Value dict_item(State& state, Value container, Value key) {
  const Value found = read_key(state, *unwrapped(container).dict, key);
  const Value fallback = container.is(Kind::instance) ? special_method(container, "__missing__"_name) : absent();
  if (found.is_absent()) {
    return fallback.is_absent() ? raise_unproven(state, state.types.key_error)
                                : call_special(state, container, fallback, {key});
  }
  if (!found.has(Value::maybe)) return found.plain();
  state.active.risks |= risk::other_error;
  return fallback.is_absent() || found.is_container() ? found.plain() : unknown();
}

/// `list[int]` fails before Python 3.9. Any other subscript of a class is taken for the class.
Value class_item(State& state, Class* type) {
  constexpr int first_with_generic_builtins = 9;
  if (type->is_builtin && type->builtin_kind != Kind::instance && state.python_minor() < first_with_generic_builtins) {
    return raise_proven(state, state.types.type_error,
                        {.kind = Failure::Kind::newer_syntax,
                         .message = "'type' object is not subscriptable",
                         .name = "3.9",
                         .file = state.checked_frame().source->path});
  }
  if (type->is_builtin || type->is_standard) return value_of(type);
  const Value hook = class_attribute(*type, "__class_getitem__"_name);
  const bool is_generic = hook.has(Value::standard) && !type->is_enum && !type->open;
  return is_generic ? value_of(type) : state.risky(risk::other_error, Value::not_none);
}

Truth sequence_holds(State& state, const Sequence& sequence, Value item) {
  Truth found = sequence.open ? Truth::unknown : Truth::no;
  charge_items(state, sequence.size);
  for (const Value candidate : sequence.items()) {
    const Truth same = equals(state, candidate.plain(), item);
    if (same == Truth::yes && !candidate.has(Value::maybe)) return same;
    if (same != Truth::no) found = Truth::unknown;
  }
  return found;
}

/// The members of a plain enumeration, without its aliases. Null if they are not all known.
Sequence* enum_members(State& state, const Class& type) {
  const auto is_plain = [](const Class* base) { return base != nullptr && base->name->hash != "Flag"_hash; };
  const bool is_standard_kind = type.metaclass.is(Kind::class_) && type.metaclass.class_->is_standard;
  if (type.is_standard || type.open || !is_standard_kind || !std::ranges::all_of(type.order, is_plain) ||
      !type.attributes.exact() || type.attributes.live > most_known_members ||
      type.attributes.find("_ignore_"_hash) != nullptr) {
    return nullptr;
  }
  Sequence* members = state.heap.sequence(Kind::list).sequence;
  for (const auto& [hash, key, value] : type.attributes.entries()) {
    if (value.is_absent() || key.view().starts_with("__") || value.is(Kind::function) || value.kind >= Kind::method)
      continue;
    if (!value.is(Kind::instance) || value.instance->type != &type) return nullptr;
    const Dict& member = *value.instance->attributes;
    if (!member.get("value"_hash).is_constant()) return nullptr;
    if (key_hash(member.get("name"_hash)) == hash) state.heap.append(*members, value);
  }
  return members;
}

}  // namespace

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) { return static_cast<unsigned char>(letter) < 0x80; });
}

Value list_of(State& state, const Dict& dict, DictPart part) {
  if (dict.role == Dict::Role::modules) return value_of(Kind::list, unknown_items(state));
  const Value list = state.heap.sequence(Kind::list);
  list.sequence->open = !dict.complete();
  list.sequence->fact = dict.fact;
  list.sequence->data = state.heap.arena().allocate_array<Value>(dict.live);
  list.sequence->capacity = dict.live;
  charge_items(state, dict.live);
  for (const Dict::Entry& entry : dict.entries()) {
    if (entry.value.is_marker()) continue;
    Value item = part == DictPart::keys ? entry.key : entry.value.plain();
    if (part == DictPart::items) item = state.heap.tuple({entry.key, item});
    state.heap.append(*list.sequence, item.with(entry.value.flags & Value::maybe));
  }
  return list;
}

Sequence* iterate(State& state, Value value) {
  if (const Value method = special_method(value, "__iter__"_name); !method.is_absent()) {
    const Value iterator = call_special(state, value, method, {});
    if (iterator.raised()) return nullptr;
    return iterator.is(Kind::iterator) ? iterator.sequence : unknown_items(state);
  }
  if (value.is(Kind::class_) && value.class_->is_enum) {
    if (Sequence* members = enum_members(state, *value.class_)) return members;
  }
  value = unwrapped(value);
  if (value.is_sequence() || value.is(Kind::iterator)) return value.sequence;
  if (value.is_table()) return list_of(state, *value.dict, DictPart::keys).sequence;
  constexpr size_t longest_text = 256;
  if (!value.is_string() || value.view().size() > longest_text || !is_ascii(value.view())) {
    state.active.risks |= risk::other_error;
    return unknown_items(state);
  }
  Sequence* letters = state.heap.sequence(Kind::list).sequence;
  for (const char& letter : value.view()) state.heap.append(*letters, state.heap.string({&letter, 1}));
  return letters;
}

const Sequence* consume(State& state, Value value) {
  Sequence* items = iterate(state, value);
  if (items == nullptr) return nullptr;
  if (items->pending_exception != nullptr) {
    state.exception = std::exchange(items->pending_exception, nullptr);
    return nullptr;
  }
  if (!value.is(Kind::iterator)) return items;
  auto* rest = state.heap.make<Sequence>();
  *rest = *items;
  // Both arms of a fork may consume the same iterator.
  if (!state.uncertain_for(*items)) items->position = items->size;
  return rest;
}

Value make_set(State& state, const Sequence& items) {
  const Value set = state.heap.table(Kind::set);
  state.heap.reserve(*set.dict, static_cast<uint32_t>(items.items().size()));
  set.dict->open = items.open;
  set.dict->fact = items.fact;
  for (const Value item : items.items()) {
    const bool doubtful = item.has(Value::maybe) && !read_key(state, *set.dict, item).is(Kind::none);
    write_key(state, *set.dict, item, none().with(doubtful ? Value::maybe : 0));
  }
  return set;
}

Value length(State& state, Value value) {
  if (const Value method = special_method(value, "__len__"_name); !method.is_absent()) {
    return call_special(state, value, method, {});
  }
  value = unwrapped(value);
  const auto count = [&](size_t size) {
    return state.facts.tag(integer(static_cast<int64_t>(size)), state.facts.within(value));
  };
  if (value.is_sequence() && value.sequence->exact()) return count(value.sequence->size);
  if (value.is_table() && value.dict->exact()) return count(value.dict->live);
  if (value.is(Kind::bytes) || (value.is_string() && is_ascii(value.view()))) return count(value.view().size());
  return state.risky(risk::other_error, Value::not_none);
}

Truth holds_item(State& state, Value container, Value item) {
  if (const Value method = special_method(container, "__contains__"_name); !method.is_absent()) {
    const Value result = call_special(state, container, method, {item});
    if (result.raised()) drop_exception(state);
    return result.raised() ? Truth::unknown : truth(state, result);
  }
  container = unwrapped(container);
  if (container.is_string()) {
    const Value piece = unwrapped(item);
    return piece.is_string() ? truth_of(contains(container.view(), piece.view())) : Truth::unknown;
  }
  if (container.is_sequence() || container.is(Kind::iterator)) return sequence_holds(state, *container.sequence, item);
  if (!container.is_table()) return Truth::unknown;
  const Value found = read_key(state, *container.dict, item);
  return found.has(Value::maybe) ? Truth::unknown : truth_of(!found.is_absent());
}

Value get_item(State& state, Value container, Value index) {
  if (container.is_unknown()) return state.risky(risk::other_error, container.flags & Value::standard);
  if (container.is(Kind::class_)) return class_item(state, container.class_);
  if (const Value method = special_method(container, "__getitem__"_name); !method.is_absent()) {
    return call_special(state, container, method, {index});
  }
  const Value inner = unwrapped(container);
  Value item;
  if (inner.is(Kind::dict)) {
    item = dict_item(state, container, index);
  } else if (inner.is_sequence() && index.is_integer()) {
    item = sequence_item(state, *inner.sequence, index.integer);
  } else if (inner.is_string() && index.is_integer() && is_ascii(inner.view())) {
    const char* letter = element_at(std::span(inner.view()), index.integer);
    item = letter != nullptr ? state.heap.string({letter, 1}) : raise_unproven(state, state.types.index_error);
  } else {
    // The result is something inside the container, which may now be changed unseen.
    if (inner.is_sequence()) {
      for (const Value held : inner.sequence->items()) escape(state, held);
    }
    return state.risky(risk::other_error);
  }
  return item.raised() ? item : state.facts.tag(item, inner.fact);
}

Value set_item(State& state, Value container, Value index, Value value) {
  const Name* special = value.is_absent() ? "__delitem__"_name : "__setitem__"_name;
  if (const Value method = special_method(container, special); !method.is_absent()) {
    return value.is_absent() ? call_special(state, container, method, {index})
                             : call_special(state, container, method, {index, value});
  }
  container = unwrapped(container);
  if (container.is(Kind::dict)) {
    // The standard library names its constants this way, and `proves_absence` allows for those.
    const bool names_constant = state.frame->is_standard() && container.dict->owner != nullptr && index.is_unknown();
    if (!names_constant) write_key(state, *container.dict, index, value);
  } else if (container.is(Kind::list)) {
    Sequence& list = *container.sequence;
    Value* item = index.is_integer() && list.exact() ? element_at(list.items(), index.integer) : nullptr;
    if (item == nullptr || (value.is_absent() && state.uncertain_for(list))) {
      forget_contents(state, container);
    } else if (value.is_absent()) {
      std::copy(item + 1, list.data + list.size--, item);
    } else {
      *item = state.uncertain_for(list) ? join(*item, value) : value;
    }
  } else {
    escape(state, value);
  }
  return none();
}

Value get_slice(State& state, Value container, const Slice& slice) {
  container = special_method(container, "__getitem__"_name).is_absent() ? unwrapped(container) : unknown();
  const bool is_text = container.is_string() && is_ascii(container.view());
  if (!is_text && !container.is_sequence()) return state.risky(risk::other_error, Value::not_none);
  const size_t size = is_text ? container.view().size() : container.sequence->size;
  const std::optional<Bounds> bounds = bounds_of(slice, static_cast<int64_t>(size));
  const bool is_copy = slice.lower.is(Kind::none) && slice.upper.is(Kind::none);
  if (!bounds || (!is_text && !container.sequence->exact() && !is_copy)) return unknown(Value::not_none);

  std::string text;
  const Value items = is_text ? none() : state.heap.sequence(container.kind);
  for (int64_t i = bounds->start; bounds->step > 0 ? i < bounds->stop : i > bounds->stop; i += bounds->step) {
    if (is_text) {
      text += container.view()[static_cast<size_t>(i)];
    } else {
      state.heap.append(*items.sequence, container.sequence->data[i]);
    }
  }
  charge_items(state, size);
  if (!is_text) items.sequence->open = container.sequence->open;
  return state.facts.tag(is_text ? state.heap.string(text) : items, container.fact);
}

Value set_slice(State& state, Value container, const Slice& slice, Value value) {
  const Sequence* items = consume(state, value.or_else(state.heap.list()));
  if (items == nullptr) return raised();
  if (!container.is(Kind::list)) {
    forget_contents(state, container);
    return none();
  }
  Sequence& list = *container.sequence;
  const std::vector<Value> added(items->items().begin(), items->items().end());
  const std::optional<Bounds> bounds = bounds_of(slice, list.size);
  const bool is_all = slice.lower.is(Kind::none) && slice.upper.is(Kind::none);
  const bool replaces = bounds && bounds->stop > bounds->start;
  list.open |= !bounds;
  if (!bounds || bounds->step != 1 || (replaces && (state.uncertain_for(list) || (!list.exact() && !is_all)))) {
    forget_contents(state, container);
  } else if (replaces) {
    list.size = static_cast<uint32_t>(
        std::copy(list.data + bounds->stop, list.data + list.size, list.data + bounds->start) - list.data);
  }
  size_t position = bounds ? static_cast<size_t>(std::max<int64_t>(bounds->start, 0)) : list.size;
  for (const Value item : added) insert_item(state, list, position++, item);
  list.open |= items->open;
  return none();
}

}  // namespace kilter::imports
