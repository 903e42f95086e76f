#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Finds where lines and strings end, without making tokens. The text must be followed by
// `Parser::padding` NUL bytes.

namespace kilter::syntax {

constexpr int most_brackets = 200;  // CPython's own limit

/// Thrown inside this layer only. `Parser` turns it into a `SyntaxError`.
struct Rejection {
  const char* where = nullptr;
  std::string message;
  bool beyond_limits = false;
};

[[noreturn]] void reject(const char* where, std::string_view message);
[[noreturn]] void give_up(const char* where, std::string_view message);

inline bool is_line_end(char byte) { return byte == '\n' || byte == '\r'; }
inline bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }
inline bool is_ascii(char byte) { return static_cast<unsigned char>(byte) < 0x80; }
inline bool is_quote(char byte) { return byte == '"' || byte == '\''; }
inline char lower_letter(char letter) { return static_cast<char>(letter | 0x20); }
inline bool is_word_byte(char byte) {
  return (lower_letter(byte) >= 'a' && lower_letter(byte) <= 'z') || is_digit(byte) || byte == '_' || !is_ascii(byte);
}
inline const char* after_line_end(const char* cursor) {
  return cursor + (cursor[0] == '\r' && cursor[1] == '\n' ? 2 : 1);
}

/// The next CR, LF or NUL.
const char* find_line_end(const char* cursor);

/// Python measures indentation twice, and refuses a file whose blocks depend on the width of a tab.
struct Indentation {
  int32_t column = 0;      // a tab goes to the next multiple of 8; -1 at the end of the text
  int32_t characters = 0;  // a tab counts as 1
};

struct CodeLine {
  const char* code = nullptr;
  Indentation indentation;
};

/// From the start of a line, the first line that is neither blank nor a comment.
CodeLine next_code_line(const char* cursor);

struct alignas(8) StringForm {
  char quote = '"';
  bool triple = false;
  bool raw = false;
  bool bytes = false;
  bool has_fields = false;  // an f-string or a t-string
  bool is_template = false;

  [[nodiscard]] int quote_size() const { return triple ? 3 : 1; }
};

inline StringForm plain_form(const char* quote) { return {*quote, quote[1] == *quote && quote[2] == *quote}; }
/// The form of the string that opens at `quote`, if `prefix` is one that strings can have.
std::optional<StringForm> string_form(std::string_view prefix, const char* quote);

enum class TextPlace : uint8_t { string, format_specification };

/// The end of a run of literal text: the closing quote, the `{` of a field or the `}` that ends a specification.
const char* find_text_end(const char* cursor, StringForm form, TextPlace place);
/// The byte after the string that opens at `quote`.
const char* skip_string(const char* quote, StringForm form);
/// The same, where the string's prefix has not been read.
const char* skip_string(const char* quote);

}  // namespace kilter::syntax
