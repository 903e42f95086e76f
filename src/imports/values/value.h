#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "support/name.h"

// The interpreter runs Python over constants and *unknown*. A value is either exactly what Python would have, or
// says that it is not known: an approximate constant would sooner or later prove an error that is not there.

namespace kilter::imports {

/// Which facts about the environment a value was computed from. See `Facts`. 0 is none.
using FactId = uint32_t;

enum class Kind : uint8_t {
  unknown,

  // Markers, which Python code never sees.
  absent,    // no such variable, key or argument
  raised,    // evaluation has stopped: see `State::exception`
  unbound,   // a variable that a failed import would have bound
  global,    // a variable named in a `global` statement
  nonlocal,  // a variable named in a `nonlocal` statement

  none,
  not_implemented,
  boolean,
  integer,
  real,
  string,
  bytes,

  tuple,     // Sequence
  list,      // Sequence
  iterator,  // Sequence
  dict,      // Dict
  set,       // Dict
  function,  // Function
  native,    // Native
  class_,    // Class
  instance,  // Instance, or Module

  // These are all a Pair.
  method,             // function, self
  builtin_method,     // name, self
  property,           // getter, setter
  cached_property,    // getter
  class_method,       // function
  static_method,      // function
  super,              // class, self
  generator_context,  // the function under `contextmanager`; once it is called, a dict of its bound parameters
};

struct Object;
struct Sequence;
struct Dict;
struct Function;
struct Native;
struct Class;
struct Instance;
struct Module;
struct Pair;

struct Value {
  // Of a variable, attribute or element:
  static constexpr uint8_t maybe = 1U << 0U;  // it has this value, or does not exist
  // Of an unknown:
  static constexpr uint8_t temporary = 1U << 1U;  // the path of a folder that was just made, and is empty
  static constexpr uint8_t not_none = 1U << 2U;
  static constexpr uint8_t truthy = 1U << 3U;
  static constexpr uint8_t falsy = 1U << 4U;
  static constexpr uint8_t standard = 1U << 5U;  // it comes from the standard library, so it imports no package

  Kind kind = Kind::unknown;
  uint8_t flags = 0;
  FactId fact = 0;
  union {
    int64_t integer = 0;  // also of a boolean
    double real;
    const Name* text;
    Object* object;
    Sequence* sequence;
    Dict* dict;
    Function* function;
    const Native* native;
    Class* class_;
    Instance* instance;
    Pair* pair;
  };

  [[nodiscard]] bool is(Kind wanted) const { return kind == wanted; }
  [[nodiscard]] bool has(uint8_t flag) const { return (flags & flag) != 0; }
  [[nodiscard]] bool is_unknown() const { return kind == Kind::unknown; }
  [[nodiscard]] bool is_absent() const { return kind == Kind::absent; }
  [[nodiscard]] bool raised() const { return kind == Kind::raised; }
  [[nodiscard]] bool is_marker() const { return kind >= Kind::absent && kind <= Kind::nonlocal; }
  [[nodiscard]] bool is_string() const { return kind == Kind::string; }
  [[nodiscard]] bool is_integer() const { return kind == Kind::integer || kind == Kind::boolean; }
  [[nodiscard]] bool is_number() const { return is_integer() || kind == Kind::real; }
  [[nodiscard]] bool is_constant() const { return kind >= Kind::none && kind <= Kind::bytes; }
  [[nodiscard]] bool is_sequence() const { return kind == Kind::tuple || kind == Kind::list; }
  [[nodiscard]] bool is_table() const { return kind == Kind::dict || kind == Kind::set; }
  [[nodiscard]] bool is_container() const { return kind >= Kind::tuple && kind <= Kind::set; }
  /// An argument that was left out, or given as None.
  [[nodiscard]] bool is_omitted() const { return kind == Kind::absent || kind == Kind::none; }

  [[nodiscard]] std::string_view view() const { return text->text; }
  [[nodiscard]] double number() const { return kind == Kind::real ? real : static_cast<double>(integer); }
  /// Null unless it is a module.
  [[nodiscard]] Module* module() const;

  [[nodiscard]] Value with(uint8_t more_flags) const {
    Value copy = *this;
    copy.flags |= more_flags;
    return copy;
  }
  /// The value itself, without what its flags say of the place that held it.
  [[nodiscard]] Value plain() const {
    Value copy = *this;
    copy.flags &= static_cast<uint8_t>(~maybe);
    return copy;
  }
  [[nodiscard]] Value or_else(Value fallback) const { return is_absent() ? fallback : *this; }
};
static_assert(sizeof(Value) == 16);

inline Value marker(Kind kind) { return {.kind = kind}; }
inline Value unknown(uint8_t flags = 0) { return {.kind = Kind::unknown, .flags = flags}; }
inline Value absent() { return marker(Kind::absent); }
inline Value raised() { return marker(Kind::raised); }
inline Value none() { return marker(Kind::none); }
inline Value boolean(bool truth) { return {.kind = Kind::boolean, .integer = truth ? 1 : 0}; }
inline Value integer(int64_t number) { return {.kind = Kind::integer, .integer = number}; }
inline Value real(double number) { return {.kind = Kind::real, .real = number}; }
inline Value string(const Name* text) { return {.kind = Kind::string, .text = text}; }
inline Value value_of(Kind kind, Object* object) { return {.kind = kind, .object = object}; }
inline Value value_of(Dict* dict) { return {.kind = Kind::dict, .dict = dict}; }
inline Value value_of(Class* type) { return {.kind = Kind::class_, .class_ = type}; }
inline Value value_of(Instance* instance) { return {.kind = Kind::instance, .instance = instance}; }
inline Value value_of(Function* function) { return {.kind = Kind::function, .function = function}; }
inline Value value_of(const Native* native) { return {.kind = Kind::native, .native = native}; }
/// An unknown that the standard library made, such as a logger or a class.
inline Value standard_object() { return unknown(Value::standard | Value::truthy | Value::not_none); }

/// Yes, no, or not known.
enum class Truth : uint8_t { no, yes, unknown };

inline Truth truth_of(bool truth) { return truth ? Truth::yes : Truth::no; }
inline Truth negate(Truth truth) { return truth == Truth::unknown ? truth : truth_of(truth == Truth::no); }
inline Value boolean(Truth truth) {
  return truth == Truth::unknown ? unknown(Value::not_none) : boolean(truth == Truth::yes);
}

/// What is known of a variable that has one of two values. Either may be absent.
Value join(Value left, Value right);

/// A hash that stands for the value as a key. There is none where equality with other keys is not known.
std::optional<uint64_t> key_hash(Value key);

}  // namespace kilter::imports
