#include "syntax/lexer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "support/lanes.h"
#include "syntax/unicode.h"

namespace kilter::syntax {
namespace {

struct Keyword {
  uint64_t key = 0;
  Symbol symbol;
};

// clang-format off
constexpr auto keywords = std::to_array<Keyword>({
    {"False"_word, {Token::false_}}, {"None"_word, {Token::none}}, {"True"_word, {Token::true_}},
    {"as"_word, {Token::as}}, {"assert"_word, {Token::assert_}}, {"async"_word, {Token::async}},
    {"await"_word, {Token::await}}, {"break"_word, {Token::break_}}, {"class"_word, {Token::class_}},
    {"continue"_word, {Token::continue_}}, {"def"_word, {Token::def}}, {"del"_word, {Token::del}},
    {"elif"_word, {Token::elif}}, {"else"_word, {Token::else_}}, {"except"_word, {Token::except}},
    {"finally"_word, {Token::finally}}, {"for"_word, {Token::for_}}, {"from"_word, {Token::from}},
    {"global"_word, {Token::global}}, {"if"_word, {Token::if_}}, {"import"_word, {Token::import}},
    {"lambda"_word, {Token::lambda}}, {"nonlocal"_word, {Token::nonlocal}}, {"pass"_word, {Token::pass}},
    {"raise"_word, {Token::raise}}, {"return"_word, {Token::return_}}, {"try"_word, {Token::try_}},
    {"while"_word, {Token::while_}}, {"with"_word, {Token::with}}, {"yield"_word, {Token::yield}},
    {"and"_word, {Token::operator_, Op::none, Level::and_}},
    {"or"_word, {Token::operator_, Op::none, Level::or_}},
    {"in"_word, {Token::in, Op::in, Level::comparison}},
    {"is"_word, {Token::is, Op::is, Level::comparison}},
    {"not"_word, {Token::not_, Op::not_in, Level::comparison}},
});
// clang-format on

/// A perfect hash table: the compiler tries multipliers until no two keywords share a slot.
class KeywordTable {
 public:
  consteval KeywordTable() {
    while (!fill()) multiplier_ += 2;
  }

  [[nodiscard]] Symbol find(uint64_t key) const {
    const size_t index = slot(key);
    return slots_[index * static_cast<size_t>(slots_[index].key == key)].symbol;
  }

 private:
  [[nodiscard]] constexpr size_t slot(uint64_t key) const { return key * multiplier_ >> 56U; }

  constexpr bool fill() {
    slots_ = {};
    slots_[0] = {1, {Token::name}};  // where `find` sends every other word, without a branch
    return std::ranges::all_of(keywords, [this](const Keyword& keyword) {
      return std::exchange(slots_[slot(keyword.key)], keyword).key == 0;
    });
  }

  uint64_t multiplier_ = 1;
  std::array<Keyword, 256> slots_{};
};

constexpr KeywordTable keyword_table;

/// What a byte means alone, written twice, and before `=`.
struct Spellings {
  Symbol alone;
  Symbol doubled;
  Symbol before_equals;
};

constexpr auto spellings = [] {
  std::array<Spellings, 128> table{};
  const auto arithmetic = [&](size_t byte, Symbol alone, Symbol doubled = {}) {
    table[byte] = {alone, doubled, {Token::augmented, alone.op}};
  };
  const auto comparison = [](Op op) { return Symbol{Token::operator_, op, Level::comparison}; };
  const auto bracket = [](Token token, int16_t step) { return Spellings{{token, Op::none, Level::none, step}}; };
  arithmetic('+', {Token::plus, Op::add, Level::sum});
  arithmetic('-', {Token::minus, Op::subtract, Level::sum});
  arithmetic('*', {Token::star, Op::multiply, Level::product}, {Token::double_star, Op::power, Level::power});
  arithmetic('/', {Token::slash, Op::divide, Level::product}, {Token::operator_, Op::floor_divide, Level::product});
  arithmetic('%', {Token::operator_, Op::modulo, Level::product});
  arithmetic('@', {Token::at, Op::matrix_multiply, Level::product});
  arithmetic('|', {Token::operator_, Op::bit_or, Level::bit_or});
  arithmetic('^', {Token::operator_, Op::bit_xor, Level::bit_xor});
  arithmetic('&', {Token::operator_, Op::bit_and, Level::bit_and});
  table['<'] = {comparison(Op::less), {Token::operator_, Op::shift_left, Level::shift}, comparison(Op::less_equal)};
  table['>'] = {
      comparison(Op::greater), {Token::operator_, Op::shift_right, Level::shift}, comparison(Op::greater_equal)};
  table['='] = {{Token::equals}, {}, comparison(Op::equal)};
  table['!'] = {{Token::bang}, {}, comparison(Op::not_equal)};
  table[':'] = {{Token::colon}, {}, {Token::walrus}};
  table['~'] = {{Token::tilde}};
  table[','] = {{Token::comma}};
  table[';'] = {{Token::semicolon}};
  table['.'] = {{Token::dot}};
  table['('] = bracket(Token::open_paren, 1);
  table['['] = bracket(Token::open_bracket, 1);
  table['{'] = bracket(Token::open_brace, 1);
  table[')'] = bracket(Token::close_paren, -1);
  table[']'] = bracket(Token::close_bracket, -1);
  table['}'] = bracket(Token::close_brace, -1);
  return table;
}();

/// The bytes that can be a symbol's second, or follow the point that starts a number.
constexpr auto continues_symbol = [] {
  std::array<bool, 256> table{};
  for (const char byte : std::string_view("=*/<>.0123456789")) table[static_cast<uint8_t>(byte)] = true;
  return table;
}();

enum class Start : uint8_t { layout, word, number, string, symbol };

constexpr auto starts = [] {
  std::array<Start, 256> table{};
  for (size_t byte = 0; byte < table.size(); ++byte) {
    const size_t letter = byte | 0x20U;
    if (byte >= spellings.size() || byte == '_' || (letter >= 'a' && letter <= 'z')) {
      table[byte] = Start::word;
    } else if (byte >= '0' && byte <= '9') {
      table[byte] = Start::number;
    } else if (byte == '"' || byte == '\'') {
      table[byte] = Start::string;
    } else if (spellings[byte].alone.token != Token::invalid) {
      table[byte] = Start::symbol;
    }
  }
  return table;
}();

[[noreturn]] void reject_character(const char* where, char32_t code) {
  if (code > ' ' && code < 0x7f) reject(where, fmt::format("invalid character '{}'", *where));
  reject(where, fmt::format("invalid character U+{:04X}", static_cast<uint32_t>(code)));
}

[[noreturn]] void reject_bracket(const char* bracket, std::string_view problem) {
  reject(bracket, fmt::format("'{}' {}", *bracket, problem));
}

template <typename IsDigit>
const char* skip_digits(const char* cursor, IsDigit is_wanted) {
  while (is_wanted(*cursor) || (*cursor == '_' && is_wanted(cursor[1]))) ++cursor;
  return cursor;
}

}  // namespace

void Lexer::advance() {
  if (symbol_.token == Token::newline) {
    const CodeLine line = next_code_line(cursor_);
    cursor_ = line.code;
    indentation_ = line.indentation;
  }
  cursor_ += static_cast<int>(*cursor_ == ' ');
  Start start = starts[static_cast<uint8_t>(*cursor_)];
  if (start == Start::layout) {
    read_layout();
    start = starts[static_cast<uint8_t>(*cursor_)];
  }
  begin_ = cursor_;
  if (start == Start::word) {
    read_word();
  } else if (start == Start::symbol) {
    read_symbol();
  } else if (start == Start::layout) {
    read_end();
  } else if (start == Start::string) {
    read_string(cursor_, plain_form(cursor_));
  } else {
    read_number();
  }
}

void Lexer::start_line(CodeLine line) {
  cursor_ = line.code;
  indentation_ = line.indentation;
  symbol_ = {line.indentation.column < 0 ? Token::end : Token::invalid};
  advance();
}

void Lexer::enter_field(const char* brace) {
  cursor_ = brace + 1;
  in_field_ = true;
  if (++bracket_depth_ > most_brackets) give_up(brace, "brackets are nested too deeply");
  advance();
}

void Lexer::check_brackets_close() const {
  for (Lexer ahead = *this; !in_field_ && ahead.bracket_depth_ > 0;) ahead.advance();
}

/// Passes what separates tokens. Outside brackets that stops at the end of the line.
void Lexer::read_layout() {
  const char* cursor = cursor_;
  while (true) {
    if (is_line_end(*cursor)) {
      if (bracket_depth_ == 0) break;
      cursor = find_byte(cursor + 1, [](Lanes text) { return text != ' '; });
    } else if (*cursor == ' ' || *cursor == '\t' || *cursor == '\f') {
      ++cursor;
    } else if (*cursor == '#') {
      cursor = find_line_end(cursor);
    } else if (*cursor == '\\') {
      if (!is_line_end(cursor[1])) reject(cursor, "a backslash outside a string must end its line");
      cursor = after_line_end(cursor + 1);
    } else {
      break;
    }
  }
  cursor_ = cursor;
}

/// The end of a line or of the text. A last line always has its newline token.
void Lexer::read_end() {
  if (is_line_end(*cursor_)) {
    line_end_ = cursor_++;
    symbol_ = {Token::newline};
    return;
  }
  if (cursor_ < end_) reject_character(cursor_, static_cast<uint8_t>(*cursor_));
  if (bracket_depth_ > 0) reject_bracket(outermost_bracket_, "was never closed");
  if (symbol_.token == Token::newline || symbol_.token == Token::end) {
    symbol_ = {Token::end};
  } else {
    line_end_ = cursor_;
    symbol_ = {Token::newline};
  }
}

[[gnu::always_inline]] inline void Lexer::read_word() {
  const char* cursor = cursor_;
  uint64_t key = 0;
  for (int size = lane_count; size == int{lane_count}; cursor += size) {
    const Lanes text = load_lanes(cursor);
    const Lanes letters = text | 0x20;
    const Lanes in_word = ((letters >= 'a') & (letters <= 'z')) | ((text >= '0') & (text <= '9')) | (text == '_');
    size = __builtin_ctz(~lane_bits(in_word));
    const auto half = [&](size_t start) {
      return load_word(cursor + start) & load_word(first_bytes_mask(size) + start);
    };
    key = mix_hashes(key ^ half(0), half(sizeof(key)));
  }
  cursor_ = cursor;
  word_key_ = key;
  name_is_ascii_ = is_ascii(*cursor_);
  if (!name_is_ascii_) {
    read_foreign_word();
  } else if (is_quote(*cursor_)) {
    if (const auto form = string_form(text(), cursor_)) {
      read_string(cursor_, *form);
      return;
    }
  }
  symbol_ = keyword_table.find(word_key_);
}

[[gnu::noinline]] void Lexer::read_foreign_word() {
  while (is_word_byte(*cursor_)) {
    size_t size = 1;
    if (encoding_ == Encoding::utf8) {
      const Character character = first_character({cursor_, end_});
      if (character.size == 0) reject(cursor_, "the text is not UTF-8, and no coding line says what it is");
      if (is_stray_punctuation(character.code)) reject_character(cursor_, character.code);
      size = character.size;
    }
    cursor_ += size;
  }
  word_key_ = hash_text(text());
}

void Lexer::read_string(const char* quote, StringForm form) {
  form_ = form;
  cursor_ = skip_string(quote, form);
  symbol_ = {Token::string};
}

void Lexer::read_number() {
  const char* cursor = cursor_;
  const char base = *cursor == '0' ? lower_letter(cursor[1]) : '\0';
  if (base == 'x') {
    cursor = skip_digits(cursor + 2, [](char byte) {
      return is_digit(byte) || (lower_letter(byte) >= 'a' && lower_letter(byte) <= 'f');
    });
  } else if (base == 'b' || (base == 'o' && cursor[2] != 'r')) {
    cursor = skip_digits(cursor + 2, is_digit);
  } else {
    cursor = skip_digits(cursor, is_digit);
    if (*cursor == '.') cursor = is_digit(cursor[1]) ? skip_digits(cursor + 1, is_digit) : cursor + 1;
    if (lower_letter(*cursor) == 'e') {
      const char* exponent = cursor + (cursor[1] == '+' || cursor[1] == '-' ? 2 : 1);
      if (is_digit(*exponent)) cursor = skip_digits(exponent, is_digit);
    }
    if (lower_letter(*cursor) == 'j') ++cursor;
  }
  cursor_ = cursor;
  symbol_ = {Token::number};
}

[[gnu::always_inline]] inline void Lexer::read_symbol() {
  const char first = cursor_[0];
  const char second = cursor_[1];
  const Spellings& spelling = spellings[static_cast<uint8_t>(first)];
  symbol_ = spelling.alone;
  ++cursor_;
  outermost_bracket_ = bracket_depth_ == 0 ? begin_ : outermost_bracket_;
  bracket_depth_ += symbol_.bracket_step;
  if (bracket_depth_ < 0) reject_bracket(begin_, "closes nothing");
  if (bracket_depth_ > most_brackets) give_up(begin_, "brackets are nested too deeply");

  if (!continues_symbol[static_cast<uint8_t>(second)]) return;
  if (second == '=' && spelling.before_equals.token != Token::invalid) {
    symbol_ = spelling.before_equals;
    ++cursor_;
  } else if (spelling.doubled.token != Token::invalid && second == first) {
    const bool is_augmented = begin_[2] == '=';
    symbol_ = is_augmented ? Symbol{Token::augmented, spelling.doubled.op} : spelling.doubled;
    cursor_ += is_augmented ? 2 : 1;
  } else if (second == '>' && first == '-') {
    symbol_ = {Token::arrow};
    ++cursor_;
  } else if (second == '.' && begin_[2] == '.' && first == '.') {
    symbol_ = {Token::ellipsis};
    cursor_ += 2;
  } else if (is_digit(second) && first == '.') {
    cursor_ = begin_;
    read_number();
  }
}

}  // namespace kilter::syntax
