#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "support/name.h"

// The syntax tree. A node is 16 bytes, and holds either one value or its children, which lie side by side.
// Each kind's comment lists its children in order. `x?` may be an `absent` node, and `x...` is any number.

namespace kilter::syntax {

enum class NodeKind : uint8_t {
  absent,

  // Leaves.
  name,           // text
  string,         // text, as UTF-8, with escapes decoded and adjacent literals joined
  bytes,          // text
  integer,        // integer
  real,           // real
  deferred_body,  // deferred
  none,
  true_,
  false_,
  ellipsis,
  // A constant that is not kept: complex, over 63 bits, a t-string, or text that is long, has \N or a surrogate, or is
  // not known to be UTF-8.
  opaque,

  // Expressions.
  format_string,       // (string | format_field)...
  format_field,        // value, specification? (a format_string); op is none or a conversion
  tuple,               // element...
  list,                // element...
  set,                 // element...
  dict,                // key?, value, key?, value...; the key of `**value` is absent
  starred,             // value
  double_starred,      // value
  attribute,           // value, name
  subscript,           // value, index
  slice,               // lower?, upper?, step?
  call,                // callee, (expression | starred | keyword | double_starred)... in source order
  keyword,             // name, value
  unary,               // operand; op
  binary,              // left, right; op
  and_,                // operand...
  or_,                 // operand...
  compare,             // left, comparand...
  comparand,           // right; op
  conditional,         // test, if_true, if_false
  named,               // name, value
  lambda,              // parameters, value
  list_comprehension,  // element, for_clause...
  set_comprehension,   // element, for_clause...
  dict_comprehension,  // tuple of key? and value, for_clause...
  generator,           // element, for_clause...
  for_clause,          // target, iterable, condition...
  await,               // value
  yield,               // value?
  yield_from,          // value

  // Statements. A docstring, or any other statement that is only a plain string, is left out, and so is `pass`.
  block,             // statement...
  expression,        // value
  assign,            // value, target...
  augmented_assign,  // target, value; op
  annotated_assign,  // target, annotation, value?
  type_alias,        // name
  delete_,           // target...
  return_,           // value?
  raise,             // exception?, cause?
  assert_,           // test, message?
  global,            // name...
  nonlocal,          // name...
  import,            // alias...; op is none or lazy
  import_from,       // name (dotted, with its leading dots), alias... (one named `*` for all); op is none or lazy
  alias,             // name (dotted), name?
  if_,               // test, block, block? (an `elif` is a block of one if_)
  while_,            // test, block, block?
  for_,              // target, iterable, block, block?; op is none or async
  with,              // block, with_item...; op is none or async
  with_item,         // manager, target?
  try_,              // block, block? (else), block? (finally), handler...; op is none or star
  handler,           // type?, name?, block
  match,             // subject, match_case...
  match_case,        // tuple of the names that the pattern binds, guard?, block
  break_,
  continue_,

  // Definitions. Decorators, a class's arguments (as in a call) and the names of type parameters are each a tuple.
  function,    // name, decorators, parameters, annotation?, deferred_body, type_parameters?; op is none or async
  class_,      // name, decorators, arguments, block, type_parameters?
  parameters,  // parameter...
  parameter,   // name, annotation?, default?; op is the parameter's kind
};

// clang-format off
enum class Op : uint16_t {  // two bytes, because its bit-field straddles two
  none,
  // unary
  negate, plus, invert, not_,
  // binary and augmented_assign
  add, subtract, multiply, matrix_multiply, divide, floor_divide, modulo, power, shift_left, shift_right, bit_or,
  bit_xor, bit_and,
  // comparand
  equal, not_equal, less, less_equal, greater, greater_equal, is, is_not, in, not_in,
  // parameter; an ordinary one is `none`
  positional_only, keyword_only, variadic, variadic_keyword,
  // format_field
  convert_str, convert_repr, convert_ascii,
  // statements
  async, star, lazy,
};
// clang-format on

struct DeferredBody;

struct Node {
  static constexpr uint32_t most_children = (1U << 19U) - 1;

  NodeKind kind : 7 = NodeKind::absent;
  Op op : 6 = Op::none;
  uint32_t size : 19 = 0;
  /// Where the node starts, in bytes from the start of the file. For a decorated definition, at `def` or `class`.
  uint32_t offset = 0;
  union {
    const Node* first = nullptr;
    const Name* text;
    int64_t integer;
    double real;
    const DeferredBody* deferred;
  };

  [[nodiscard]] std::span<const Node> children() const { return {first, size}; }
  [[nodiscard]] std::span<const Node> children_from(size_t index) const { return children().subspan(index); }
  const Node& operator[](size_t index) const { return first[index]; }
  [[nodiscard]] bool is(NodeKind wanted) const { return kind == wanted; }
  [[nodiscard]] bool present() const { return kind != NodeKind::absent; }
};
static_assert(sizeof(Node) == 16);

/// A function's parsed body.
struct Body {
  Node block;
  bool is_generator = false;
};

/// What a file's coding line declares. In a `multibyte` one, such as Shift JIS, half a character can look like ASCII.
enum class Encoding : uint8_t { utf8, single_byte, multibyte };

/// The place of a function's body, which is parsed only if the function is called.
struct DeferredBody {
  uint32_t begin = 0;  // just after the colon
  uint32_t end = 0;
  Encoding encoding = Encoding::utf8;
  mutable std::atomic<const Body*> parsed = nullptr;
};

}  // namespace kilter::syntax
