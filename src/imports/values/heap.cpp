#include "imports/values/heap.h"

#include <algorithm>
#include <bit>

namespace kilter::imports {
namespace {

void index_entry(Dict& dict, uint32_t number) {
  const uint32_t mask = dict.mask;
  uint32_t slot = static_cast<uint32_t>(dict.data[number].hash) & mask;
  // A removed entry's slot is taken over, or else a name that is deleted and bound again would make the chain ever
  // longer.
  while (dict.index[slot] != 0 && dict.data[dict.index[slot] - 1].hash != 0) slot = (slot + 1) & mask;
  dict.index[slot] = number + 1;
}

}  // namespace

Value Heap::string(std::string_view text) {
  return text.size() > longest_string ? unknown(Value::truthy | Value::not_none) : imports::string(name(text));
}

Value Heap::sequence(Kind kind, std::span<const Value> items) {
  auto* sequence = make<Sequence>();
  sequence->size = sequence->capacity = static_cast<uint32_t>(items.size());
  sequence->data = arena_.allocate_array<Value>(items.size());
  std::ranges::copy(items, sequence->data);
  sequence->has_maybe = std::ranges::any_of(items, [](Value item) { return item.has(Value::maybe); });
  return value_of(kind, sequence);
}

Value Heap::pair(Kind kind, Value first, Value second) {
  auto* pair = make<Pair>();
  pair->first = first;
  pair->second = second;
  return value_of(kind, pair);
}

Instance* Heap::instance(Class* type) {
  auto* instance = make<Instance>();
  instance->type = type;
  instance->attributes = make<Dict>();
  return instance;
}

Module* Heap::module(Class* type, const Name* name) {
  Module& module = modules_.emplace_back();
  module.birth = now();
  module.is_module = true;
  module.type = type;
  module.name = name;
  module.attributes = make<Dict>();
  module.attributes->owner = &module;
  return &module;
}

Scope* Heap::acquire_scope(Scope* parent) {
  Scope* scope = spare_scopes_;
  if (scope == nullptr) {
    scope = arena_.make<Scope>();
  } else {
    spare_scopes_ = scope->parent;
  }
  scope->parent = parent;
  scope->variables.birth = now();
  return scope;
}

void Heap::release_scope(Scope* scope) {
  if (scope->captured) return;
  Dict& variables = scope->variables;
  if (variables.index != nullptr) std::fill_n(variables.index, variables.mask + 1, 0);
  variables.used = variables.live = 0;
  variables.open = variables.has_maybe = false;
  scope->parent = spare_scopes_;
  spare_scopes_ = scope;
}

void Heap::append(Sequence& sequence, Value item) {
  if (sequence.size == sequence.capacity) {
    if (sequence.size >= longest_container) {
      sequence.open = true;
      return;
    }
    sequence.capacity = std::max(4U, 2 * sequence.capacity);
    auto* grown = arena_.allocate_array<Value>(sequence.capacity);
    std::copy_n(sequence.data, sequence.size, grown);
    sequence.data = grown;
  }
  sequence.has_maybe |= item.has(Value::maybe);
  sequence.data[sequence.size++] = item;
}

void Heap::insert(Sequence& sequence, size_t position, Value item) {
  append(sequence, item);
  Value* end = sequence.data + sequence.size;
  std::rotate(sequence.data + std::min<size_t>(position, sequence.size - 1), end - 1, end);
}

void Heap::reserve(Dict& dict, uint32_t count) {
  if (count <= dict.capacity) return;
  const std::span<Dict::Entry> old = dict.entries();
  const bool indexed = count > Dict::most_without_index;
  dict.capacity = count;
  dict.data = arena_.allocate_array<Dict::Entry>(dict.capacity);
  std::ranges::copy(old, dict.data);
  if (!indexed) return;
  dict.mask = std::bit_ceil(2 * count) - 1;
  dict.index = arena_.allocate_array<uint32_t>(dict.mask + 1);
  for (uint32_t number = 0; number < dict.used; ++number) {
    if (dict.data[number].hash != 0) index_entry(dict, number);
  }
}

void Heap::put(Dict& dict, uint64_t hash, Value key, Value value) {
  dict.has_maybe |= value.has(Value::maybe);
  if (Dict::Entry* entry = dict.find(hash)) {
    entry->value = value;
    if (value.is_absent()) {
      entry->hash = 0;
      --dict.live;
    }
    return;
  }
  if (value.is_absent()) return;
  if (dict.used == dict.capacity) {
    if (dict.used >= longest_container) {
      dict.open = true;
      return;
    }
    reserve(dict, std::max(4U, 2 * dict.capacity));
  }
  dict.data[dict.used] = {hash, key.plain(), value};
  if (dict.index != nullptr) index_entry(dict, dict.used);
  ++dict.used;
  ++dict.live;
}

void Heap::inherit_gaps(Dict& into, const Dict& from) {
  into.open |= from.open;
  for (const Borrowed* lender = from.borrowed; lender != nullptr; lender = lender->next) borrow(into, lender->from);
}

void Heap::borrow(Dict& into, const Module* extension) {
  for (const Borrowed* lender = into.borrowed; lender != nullptr; lender = lender->next) {
    if (lender->from == extension) return;
  }
  into.borrowed = arena_.make<Borrowed>(extension, into.borrowed);
}

}  // namespace kilter::imports
