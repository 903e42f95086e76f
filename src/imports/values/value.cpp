#include "imports/values/value.h"

#include <algorithm>
#include <cmath>

#include "imports/values/objects.h"

namespace kilter::imports {
namespace {

bool identical(Value left, Value right) {
  if (left.kind != right.kind) return false;
  if (left.is_string() || left.is(Kind::bytes)) return *left.text == *right.text;
  return left.integer == right.integer;
}

/// The flags that an unknown in its place could keep.
uint8_t traits(Value value) {
  switch (value.kind) {
    case Kind::unknown: return value.flags;
    case Kind::none:
    case Kind::unbound: return 0;
    case Kind::function:
    case Kind::native:
    case Kind::method:
    case Kind::class_: return Value::truthy | Value::not_none;
    case Kind::instance: return value.instance->is_module ? Value::truthy | Value::not_none : Value::not_none;
    default: return Value::not_none;
  }
}

bool compares_by_identity(const Instance& instance) {
  if (instance.type->is_enum || instance.is_module) return true;
  return std::ranges::none_of(instance.type->order, [](const Class* base) {
    return base == nullptr || base->attributes.find("__eq__"_hash) != nullptr;
  });
}

std::optional<uint64_t> tuple_hash(const Sequence& tuple, int depth);

std::optional<uint64_t> hash_at_depth(Value key, int depth) {
  switch (key.kind) {
    case Kind::string: return key.text->hash;
    case Kind::bytes: return mix_hashes(key.text->hash, 1);
    case Kind::none: return mix_hashes(0, 2);
    case Kind::boolean:
    case Kind::integer: return mix_hashes(static_cast<uint64_t>(key.integer), 3);
    case Kind::real:
      if (std::abs(key.real) < 1e15 && key.real == std::floor(key.real)) {
        return key_hash(integer(static_cast<int64_t>(key.real)));
      }
      return mix_hashes(static_cast<uint64_t>(key.integer), 4);
    case Kind::tuple: return tuple_hash(*key.sequence, depth + 1);
    case Kind::native: return mix_hashes(key.native->name.hash, 5);
    case Kind::instance:
      if (!key.instance->payload.is_absent()) return hash_at_depth(key.instance->payload, depth);
      if (!compares_by_identity(*key.instance)) return std::nullopt;
      [[fallthrough]];
    case Kind::function:
    case Kind::class_: return mix_hashes(key.object->birth, 6);
    default: return std::nullopt;
  }
}

std::optional<uint64_t> tuple_hash(const Sequence& tuple, int depth) {
  constexpr int deepest = 4;
  if (!tuple.exact() || depth > deepest) return std::nullopt;
  uint64_t hash = 7;
  for (const Value item : tuple.items()) {
    const std::optional<uint64_t> part = hash_at_depth(item, depth);
    if (!part) return std::nullopt;
    hash = mix_hashes(hash, *part);
  }
  return hash;
}

}  // namespace

Value join(Value left, Value right) {
  if (left.is_absent() || left.is(Kind::unbound)) return right.is_absent() ? right : right.with(Value::maybe);
  if (right.is_absent() || right.is(Kind::unbound)) return left.with(Value::maybe);
  const auto maybe = static_cast<uint8_t>((left.flags | right.flags) & Value::maybe);
  if (!left.is_unknown() && identical(left, right)) return left.with(maybe);
  // Code that holds the unknown may change either container, and nothing would record it.
  for (const Value side : {left, right}) {
    if (side.is(Kind::list) || side.is_table()) side.object->open |= !side.object->is_search_path;
  }
  return unknown((traits(left) & traits(right)) | maybe);
}

std::optional<uint64_t> key_hash(Value key) { return hash_at_depth(key, 0); }

bool inherits(const Class* type, const Class* base) {
  return std::ranges::find(type->order, base) != type->order.end();
}

}  // namespace kilter::imports
