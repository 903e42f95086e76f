#include <charconv>
#include <cstdlib>

#include "support/encoding.h"
#include "support/lanes.h"
#include "support/text.h"
#include "syntax/grammar.h"
#include "syntax/unicode.h"

namespace kilter::syntax {
namespace {

constexpr size_t longest_string = 16 << 10;
constexpr size_t longest_bytes = 256;

/// Turns the source of a run of literal text into its value.
class Decoder {
 public:
  Decoder(std::string_view source, StringForm form, Encoding encoding, std::string& value)
      : rest_(source), form_(form), encoding_(encoding), value_(value) {}

  /// Whether the value is exactly Python's.
  bool decode() {
    while (!rest_.empty()) {
      const char* special = find_byte(rest_.begin(), [](Lanes text) {
        return (text <= 0) | (text == '\\') | (text == '\r') | (text == '{') | (text == '}') | (text == '"') |
               (text == '\'');
      });
      value_ += take(static_cast<size_t>(special - rest_.begin()));
      if (!rest_.empty()) decode_special();
    }
    return is_exact_;
  }

 private:
  std::string_view take(size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void take_line_end() { take(rest_.starts_with("\r\n") ? 2 : 1); }

  void decode_special() {
    const char byte = rest_.front();
    if (byte == '\r') {
      take_line_end();
      value_ += '\n';
    } else if (byte == '\\' && !form_.raw && rest_.size() > 1) {
      decode_escape();
    } else if (is_ascii(byte)) {
      take(form_.has_fields && (byte == '{' || byte == '}') ? 2 : 1);
      value_ += byte;
    } else {
      if (form_.bytes) reject(rest_.begin(), "a bytes literal can hold only ASCII characters");
      const size_t size = encoding_ == Encoding::utf8 ? first_character(rest_).size : 0;
      if (size == 0) is_exact_ = false;
      value_ += take(std::max<size_t>(size, 1));
    }
  }

  void decode_escape() {
    constexpr std::string_view letters = "\\'\"abfnrtv";
    constexpr std::string_view meanings = "\\'\"\a\b\f\n\r\t\v";
    take(1);
    const char letter = rest_.front();
    if (const size_t index = letters.find(letter); index != std::string_view::npos) {
      take(1);
      value_ += meanings[index];
    } else if (is_line_end(letter)) {
      take_line_end();
    } else if (letter >= '0' && letter <= '7') {
      uint32_t code = 0;
      take(static_cast<size_t>(std::from_chars(rest_.begin(), rest_.substr(0, 3).end(), code, 8).ptr - rest_.begin()));
      append(code);
    } else if (letter == 'x') {
      decode_hexadecimal(2);
    } else if (!form_.bytes && (letter == 'u' || letter == 'U')) {
      decode_hexadecimal(letter == 'u' ? 4 : 8);
    } else if (!form_.bytes && letter == 'N') {
      if (!rest_.starts_with("N{")) reject_escape(rest_.begin());
      is_exact_ = false;
    } else {
      value_ += '\\';
    }
  }

  void decode_hexadecimal(size_t size) {
    const char* letter = take(1).data();
    const std::string_view digits = take(size);
    uint32_t code = 0;
    if (std::from_chars(digits.begin(), digits.end(), code, 16).ptr != digits.data() + size || code > last_character) {
      reject_escape(letter);
    }
    append(code);
  }

  [[noreturn]] static void reject_escape(const char* letter) {
    reject(letter, std::string("invalid \\") + *letter + " escape in a string");
  }

  void append(char32_t code) {
    if (is_surrogate(code)) is_exact_ = false;
    if (form_.bytes) {
      value_ += static_cast<char>(code);
    } else {
      append_utf8(value_, code);
    }
  }

  std::string_view rest_;
  StringForm form_;
  Encoding encoding_;
  std::string& value_;
  bool is_exact_ = true;
};

/// The text between the quotes of a string token.
std::string_view contents(const Lexer& lexer) {
  const char* quote = lexer.begin();
  while (!is_quote(*quote)) ++quote;
  return {quote + lexer.form().quote_size(), lexer.end() - lexer.form().quote_size()};
}

/// Whether the contents of a string are its value as they stand.
bool is_verbatim(std::string_view text, StringForm form) {
  const auto stops = [quote = static_cast<signed char>(form.quote)](Lanes bytes) {
    return (bytes <= 0) | (bytes == '\\') | (bytes == '\r') | (bytes == quote);
  };
  return !form.has_fields && !form.bytes && text.size() <= longest_string &&
         find_byte(text.begin(), stops) == text.end();
}

/// Before 3.12 an f-string was cut out as a plain string first, and its fields could hold no backslash.
bool needs_new_tokenizer(std::string_view field, StringForm form) {
  return contains(field, "\\") || contains(field, std::string(static_cast<size_t>(form.quote_size()), form.quote)) ||
         (!form.triple && contains(field, "\n"));
}

int base_of(std::string_view number) {
  if (number.size() < 2 || number.front() != '0') return 10;
  switch (lower_letter(number[1])) {
    case 'x': return 16;
    case 'o': return 8;
    case 'b': return 2;
    default: return 10;
  }
}

}  // namespace

Node Grammar::name() {
  if (!at(Token::name)) reject_token("a name");
  if (!lexer_.name_is_ascii()) return foreign_name();
  Node node = leaf(NodeKind::name, here());
  node.text = builder_.keep(lexer_.word_key(), [this] { return Name(lexer_.text()); });
  lexer_.advance();
  return node;
}

Node Grammar::foreign_name() {
  const Node node = text_leaf(NodeKind::name, here(), Name(as_utf8(lexer_.text())));
  lexer_.advance();
  return node;
}

Node Grammar::number() {
  const char* start = here();
  std::string_view digits = lexer_.text();
  std::string without_underscores;
  if (std::ranges::find(digits, '_') != digits.end()) digits = without_underscores = replace_all(digits, "_", "");
  const int base = base_of(digits);
  if (base != 10) digits.remove_prefix(2);

  Node node = token_leaf(NodeKind::integer);
  int64_t integer = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), integer, base);
  if (end == digits.end() && !digits.empty()) {
    if (base == 10 && digits.front() == '0' && integer != 0) reject(start, "an integer cannot start with 0; use 0o");
    node.integer = integer;
    return error == std::errc{} ? node : leaf(NodeKind::opaque, start);
  }
  if (base != 10) reject(start, "invalid number");
  if (lower_letter(digits.back()) == 'j') return leaf(NodeKind::opaque, start);
  double real = 0;
  // Out of range, only strtod gives the infinity or zero that Python does.
  if (std::from_chars(digits.begin(), digits.end(), real).ec != std::errc{}) {
    real = std::strtod(std::string(digits).c_str(), nullptr);
  }
  node.kind = NodeKind::real;
  node.real = real;
  return node;
}

Node Grammar::strings() {
  Concatenation whole{here()};
  const size_t first = mark();
  const bool is_bytes = lexer_.form().bytes;
  bool has_fields = false;
  text_.clear();
  while (at(Token::string)) {
    const StringForm form = lexer_.form();
    const std::string_view text = contents(lexer_);
    const bool is_first = here() == whole.start;
    if (form.bytes != is_bytes) reject(here(), "bytes and text literals cannot be joined");
    if (form.is_template) needs_python(14, here(), "a t-string");
    whole.is_opaque = whole.is_opaque || form.is_template;
    has_fields = has_fields || form.has_fields;
    if (form.has_fields) {
      const char* cursor = text.data();
      string_parts(cursor, form, TextPlace::string, whole);
    }
    lexer_.advance();
    if (is_first && !at(Token::string) && is_verbatim(text, form)) {
      return text_leaf(NodeKind::string, whole.start, Name(text));
    }
    if (!form.has_fields && !Decoder(text, form, encoding_, text_).decode()) whole.is_opaque = true;
  }
  if (has_fields) {
    flush_text(whole);
    const Node node = collect(NodeKind::format_string, whole.start, first);
    return whole.is_opaque ? leaf(NodeKind::opaque, whole.start) : node;
  }
  if (whole.is_opaque || text_.size() > (is_bytes ? longest_bytes : longest_string)) {
    return leaf(NodeKind::opaque, whole.start);
  }
  return text_leaf(is_bytes ? NodeKind::bytes : NodeKind::string, whole.start, Name(text_));
}

/// Reads text and fields, and leaves `cursor` on what ends them. Text after the last field stays in `text_`.
void Grammar::string_parts(const char*& cursor, StringForm form, TextPlace place, Concatenation& whole) {
  while (true) {
    const char* end = find_text_end(cursor, form, place);
    if (!Decoder({cursor, end}, form, encoding_, text_).decode()) whole.is_opaque = true;
    cursor = end;
    if (*cursor != '{') return;
    push(format_field(cursor, form, whole));
  }
}

void Grammar::flush_text(Concatenation& whole) {
  if (text_.size() > longest_string) whole.is_opaque = true;
  if (!text_.empty() && !whole.is_opaque) push(text_leaf(NodeKind::string, whole.start, Name(text_)));
  text_.clear();
}

/// Reads from `{` to after `}`, having pushed the text before the field.
Node Grammar::format_field(const char*& cursor, StringForm form, Concatenation& whole) {
  const Nesting nesting(*this, 2);
  const char* brace = cursor;
  const Lexer outside = lexer_;
  std::string text_before = std::move(text_);
  lexer_.enter_field(brace);
  const Node value = at(Token::yield) ? yield_expression() : expression_list();
  if (needs_new_tokenizer({brace, here()}, form)) {
    needs_python(12, brace, "an f-string field with a backslash, a line break or the string's own quotes");
  }
  text_ = std::move(text_before);
  const bool shows_source = accept(Token::equals);
  if (shows_source) {
    needs_python(8, brace, "= in an f-string");
    if (!Decoder({brace + 1, here()}, {.raw = true}, encoding_, text_).decode()) whole.is_opaque = true;
  }
  flush_text(whole);

  Op op = conversion();
  Node specification;
  cursor = here();
  if (at(Token::colon) || at(Token::walrus)) {
    const size_t first = mark();
    string_parts(++cursor, form, TextPlace::format_specification, whole);
    flush_text(whole);
    specification = collect(NodeKind::format_string, here(), first);
  } else if (!at(Token::close_brace)) {
    reject_token("'}'");
  } else if (shows_source && op == Op::none) {
    op = Op::convert_repr;
  }
  ++cursor;
  lexer_ = outside;
  return make(NodeKind::format_field, brace, {value, specification}, op);
}

Op Grammar::conversion() {
  if (!accept(Token::bang)) return Op::none;
  Op op = Op::none;
  if (at_word("s"_word)) op = Op::convert_str;
  if (at_word("r"_word)) op = Op::convert_repr;
  if (at_word("a"_word)) op = Op::convert_ascii;
  if (op == Op::none) reject_token("'s', 'r' or 'a'");
  lexer_.advance();
  return op;
}

}  // namespace kilter::syntax
