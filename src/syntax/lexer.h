#pragma once

#include <cstdint>
#include <string_view>

#include "support/hash.h"
#include "syntax/node.h"
#include "syntax/scan.h"

namespace kilter::syntax {

// clang-format off
enum class Token : uint16_t {
  invalid, end, newline,
  // Those that can start an expression: first atoms, then prefixes.
  name, number, string, ellipsis, open_paren, open_bracket, open_brace, none, true_, false_,
  plus, minus, tilde, star, not_, lambda, await,
  // Other symbols. `operator_` is any that has no use but between two operands.
  close_paren, close_bracket, close_brace, comma, colon, semicolon, dot, equals, walrus, arrow, bang, at, slash,
  double_star, operator_, augmented,
  // Other keywords.
  as, assert_, async, break_, class_, continue_, def, del, elif, else_, except, finally, for_, from, global, if_,
  import, in, is, nonlocal, pass, raise, return_, try_, while_, with, yield,
};

/// How tightly an operator binds, loosest first.
enum class Level : uint16_t {
  none, or_, and_, not_, comparison, bit_or, bit_xor, bit_and, shift, sum, product, unary, power,
};
// clang-format on

/// A token, and what it means between two operands or in an augmented assignment. It fills one machine word.
struct alignas(8) Symbol {
  Token token = Token::invalid;
  Op op = Op::none;
  Level level = Level::none;
  int16_t bracket_step = 0;
};

/// The key of a word of up to eight letters. A word's key is a hash that falls out of finding its end, unlike
/// `hash_text`, whose branches on the length cannot be predicted.
consteval uint64_t operator""_word(const char* letters, size_t size) {
  uint64_t packed = 0;
  for (size_t index = 0; index < size; ++index) packed |= static_cast<uint64_t>(letters[index]) << (8 * index);
  return mix_hashes(packed, 0);
}

/// Stands on one token and has read nothing beyond it. To look ahead, advance a copy. An f-string is one token, and
/// indentation is a property of the line, not a token.
class Lexer {
 public:
  /// Call `start_line` or `advance` to reach the first token.
  explicit Lexer(std::string_view text, Encoding encoding)
      : cursor_(text.data()), end_(text.data() + text.size()), encoding_(encoding) {}

  void advance();
  void start_line(CodeLine line);
  /// Moves to the first token of the f-string field that opens at `brace`.
  void enter_field(const char* brace);
  /// Rejects the text if the brackets that are open now never close, which explains an error better than its token.
  void check_brackets_close() const;

  [[nodiscard]] Token token() const { return symbol_.token; }
  [[nodiscard]] Symbol symbol() const { return symbol_; }
  [[nodiscard]] const char* begin() const { return begin_; }
  [[nodiscard]] const char* end() const { return cursor_; }
  [[nodiscard]] std::string_view text() const { return {begin_, cursor_}; }
  [[nodiscard]] uint64_t word_key() const { return word_key_; }
  [[nodiscard]] bool name_is_ascii() const { return name_is_ascii_; }
  [[nodiscard]] StringForm form() const { return form_; }
  [[nodiscard]] Indentation indentation() const { return indentation_; }
  [[nodiscard]] int bracket_depth() const { return bracket_depth_; }
  /// The end of the latest logical line.
  [[nodiscard]] const char* line_end() const { return line_end_; }

 private:
  void read_word();
  void read_foreign_word();
  void read_string(const char* quote, StringForm form);
  void read_number();
  void read_symbol();
  void read_layout();
  void read_end();

  Symbol symbol_;
  int bracket_depth_ = 0;
  const char* begin_ = nullptr;
  const char* cursor_;
  const char* end_;
  uint64_t word_key_ = 0;
  const char* outermost_bracket_ = nullptr;
  const char* line_end_ = nullptr;
  Indentation indentation_;
  StringForm form_;
  Encoding encoding_;
  bool name_is_ascii_ = true;
  bool in_field_ = false;
};

}  // namespace kilter::syntax
