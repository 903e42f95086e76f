#pragma once

#include <deque>
#include <initializer_list>
#include <span>
#include <string_view>

#include "imports/values/objects.h"
#include "support/arena.h"

namespace kilter::imports {

/// The objects of one process. Nothing is freed before the process is.
/// The writes here are unconditional. Those that checked code makes go through `mutation.h`.
class Heap {
 public:
  /// Longer strings, lists and dicts become unknown or open.
  static constexpr size_t longest_string = size_t{1} << 20U;
  static constexpr uint32_t longest_container = 1U << 17U;

  explicit Heap(Workers& helpers) : arena_(&helpers) {}

  template <typename T>
  T* make() {
    T* object = new (arena_.allocate_array<T>(1)) T;
    object->birth = ++births_;
    return object;
  }
  Arena& arena() { return arena_; }
  /// Every object that exists is older than this.
  uint32_t now() { return ++births_; }

  const Name* name(std::string_view text) { return copy_name(arena_, Name(text)); }
  Value string(std::string_view text);
  Value sequence(Kind kind, std::span<const Value> items = {});
  Value tuple(std::initializer_list<Value> items) { return sequence(Kind::tuple, items); }
  Value list(std::initializer_list<Value> items = {}) { return sequence(Kind::list, items); }
  Value table(Kind kind) { return value_of(kind, make<Dict>()); }
  Value pair(Kind kind, Value first, Value second = absent());
  Instance* instance(Class* type);
  Module* module(Class* type, const Name* name);

  template <typename Texts>
  Value strings(const Texts& texts, Kind kind = Kind::list) {
    const Value result = sequence(kind);
    for (const auto& text : texts) append(*result.sequence, string(text));
    return result;
  }

  Scope* acquire_scope(Scope* parent);
  /// Lets the next call reuse the scope, unless a closure has captured it.
  void release_scope(Scope* scope);

  void append(Sequence& sequence, Value item);
  void insert(Sequence& sequence, size_t position, Value item);
  /// An absent `value` removes the entry.
  void put(Dict& dict, uint64_t hash, Value key, Value value);
  void put(Dict& dict, const Name* name, Value value) { put(dict, name->hash, imports::string(name), value); }
  void reserve(Dict& dict, uint32_t count);
  /// Makes `into` as incomplete as `from`, whose entries were copied into it.
  void inherit_gaps(Dict& into, const Dict& from);
  void borrow(Dict& into, const Module* extension);

 private:
  Arena arena_;
  uint32_t births_ = 0;
  Scope* spare_scopes_ = nullptr;
  std::deque<Module> modules_;
};

}  // namespace kilter::imports
