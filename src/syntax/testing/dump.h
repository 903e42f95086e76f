#pragma once

#include <array>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

#include "support/text.h"
#include "syntax/parser.h"

namespace kilter::syntax {

/// Writes a tree as `(kind:op child...)`, as dump_ast.py writes Python's own. Deferred bodies are parsed on the way.
class Dump {
 public:
  enum class Offsets : uint8_t { hidden, shown };

  /// The statements of `source`, or its first error as `line: message`.
  static std::string of(std::string source, Bodies bodies, Offsets offsets = Offsets::hidden) {
    Dump dump(std::move(source), offsets);
    const auto parsed = dump.parser_.parse_module(dump.source_, bodies);
    if (!parsed) return dump.describe(parsed.error());
    dump.write_children(parsed->block);
    return dump.error_.empty() ? std::string(trim(dump.text_)) : dump.error_;
  }

 private:
  Dump(std::string source, Offsets offsets) : source_(std::move(source)), offsets_(offsets) {}

  [[nodiscard]] std::string describe(const SyntaxError& error) const {
    return std::to_string(line_at(source_, error.offset).number) + ": " + error.message +
           (error.beyond_limits ? " (limit)" : "");
  }

  template <typename Number>
  void write_number(const char* format, Number number) {
    std::array<char, 32> digits{};
    text_.append(digits.data(), std::snprintf(digits.data(), digits.size(), format, number));
  }

  void write_text(const char* opening, const Name& name) {
    if (name.hash != hash_text(name.text)) error_ = "wrong hash";
    text_ += opening;
    for (const char byte : name.text) {
      if (byte >= ' ' && byte <= '~') {
        text_ += byte;
      } else {
        write_number("<%02x>", static_cast<unsigned char>(byte));
      }
    }
    if (*opening != '\0') text_ += '\'';
  }

  void write_body(const DeferredBody& place) {
    const Body* body = place.parsed;
    if (body == nullptr) {
      std::string piece = source_.substr(place.begin, place.end - place.begin);
      const auto parsed = parser_.parse_body(piece, place);
      if (!parsed) {
        if (error_.empty()) error_ = describe(parsed.error());
        return;
      }
      body = *parsed;
    }
    if (body->is_generator) text_ += "yields ";
    write(body->block);
  }

  void write_children(const Node& node) {
    for (const Node& child : node.children()) {
      text_ += ' ';
      write(child);
    }
  }

  void write(const Node& node) {
    switch (node.kind) {
      case NodeKind::absent: text_ += '-'; break;
      case NodeKind::name: write_text("", *node.text); break;
      case NodeKind::string: write_text("'", *node.text); break;
      case NodeKind::bytes: write_text("b'", *node.text); break;
      case NodeKind::integer: text_ += std::to_string(node.integer); break;
      case NodeKind::real: write_number("real=%.17g", node.real); break;
      case NodeKind::deferred_body: write_body(*node.deferred); break;
      default: write_branch(node);
    }
  }

  void write_branch(const Node& node) {
    static const std::vector<std::string_view> kinds = split(
        "absent name string bytes integer real deferred_body none true false ellipsis opaque format_string "
        "format_field tuple list set dict starred double_starred attribute subscript slice call keyword unary binary "
        "and or compare comparand conditional named lambda list_comprehension set_comprehension dict_comprehension "
        "generator for_clause await yield yield_from block expression assign augmented_assign annotated_assign "
        "type_alias delete return raise assert global nonlocal import import_from alias if while for with with_item "
        "try handler match match_case break continue function class parameters parameter",
        ' ');
    static const std::vector<std::string_view> ops = split(
        "none USub UAdd Invert Not Add Sub Mult MatMult Div FloorDiv Mod Pow LShift RShift BitOr BitXor BitAnd Eq "
        "NotEq "
        "Lt LtE Gt GtE Is IsNot In NotIn / kw * ** s r a async star lazy",
        ' ');
    (text_ += '(') += kinds.at(static_cast<size_t>(node.kind));
    if (node.op != Op::none) (text_ += ':') += ops.at(static_cast<size_t>(node.op));
    const bool is_placed = node.is(NodeKind::import) || node.is(NodeKind::import_from) || node.is(NodeKind::raise) ||
                           node.is(NodeKind::assign) || node.is(NodeKind::function) || node.is(NodeKind::class_);
    if (is_placed && offsets_ == Offsets::shown) write_number("@%u", node.offset);
    write_children(node);
    text_ += ')';
  }

  Parser parser_;
  std::string source_;
  Offsets offsets_;
  std::string text_;
  std::string error_;
};

}  // namespace kilter::syntax
