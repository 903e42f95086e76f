#include "syntax/scan.h"

#include <cstring>

#include "support/lanes.h"

namespace kilter::syntax {
namespace {

/// The general case of `next_code_line`.
[[gnu::noinline]] CodeLine measure_odd_line(const char* cursor) {
  constexpr int32_t widest = 1 << 30;
  Indentation indentation;
  bool continued = false;  // a backslash fixes the indentation, unless there is none before it
  for (;; ++cursor) {
    if (*cursor == '#') cursor = find_line_end(cursor);
    if (*cursor == '\0') return {cursor, {-1, -1}};
    if (*cursor == ' ' || *cursor == '\t') {
      if (continued || indentation.column > widest) continue;
      indentation.column += *cursor == ' ' ? 1 : 8 - (indentation.column % 8);
      ++indentation.characters;
    } else if (is_line_end(*cursor) || *cursor == '\f') {
      indentation = {};
      continued = false;
    } else if (*cursor == '\\' && is_line_end(cursor[1])) {
      continued = indentation.column > 0;
      cursor = after_line_end(cursor + 1) - 1;
    } else {
      return {cursor, indentation};
    }
  }
}

/// The form of a string met without tokens. The word before it is no prefix in `if"{"`.
StringForm form_at(const char* quote) {
  if (!is_word_byte(quote[-1])) return plain_form(quote);
  const char* word = quote;
  while (quote - word < 3 && is_word_byte(word[-1])) --word;
  return string_form({word, quote}, quote).value_or(plain_form(quote));
}

const char* after_escape(const char* backslash, StringForm form) {
  const char* next = backslash + 1;
  if (*next == '\0') return next;
  if (form.has_fields) {
    if (*next == '{' || *next == '}') return next;
    if (!form.raw && next[0] == 'N' && next[1] == '{') return next + std::strcspn(next, "}\n\r") + 1;
  }
  return after_line_end(next);
}

/// The next byte of literal text that may not stand for itself.
const char* find_special(const char* cursor, StringForm form, bool spans_lines) {
  const auto always = [quote = static_cast<signed char>(form.quote)](Lanes text) {
    return (text == quote) | (text == '\\') | (text == 0);
  };
  const auto line_ends = [](Lanes text) { return (text == '\n') | (text == '\r'); };
  const auto braces = [](Lanes text) { return (text == '{') | (text == '}'); };
  if (form.has_fields) {
    if (spans_lines) return find_byte(cursor, [&](Lanes text) { return always(text) | braces(text); });
    return find_byte(cursor, [&](Lanes text) { return always(text) | braces(text) | line_ends(text); });
  }
  if (spans_lines) return find_byte(cursor, always);
  return find_byte(cursor, [&](Lanes text) { return always(text) | line_ends(text); });
}

const char* skip_fields(const char* cursor, StringForm form, TextPlace place, int nesting);

const char* skip_nested_string(const char* quote, StringForm form, int nesting) {
  const char* text = quote + form.quote_size();
  const char* end = form.has_fields ? skip_fields(text, form, TextPlace::string, nesting)
                                    : find_text_end(text, form, TextPlace::string);
  return end + form.quote_size();
}

/// The `}` of the field that opens at `brace`.
const char* find_field_end(const char* brace, StringForm form, int nesting) {
  if (nesting >= most_brackets) give_up(brace, "f-strings are nested too deeply");
  int64_t depth = 0;
  for (const char* cursor = brace + 1;; ++cursor) {
    switch (*cursor) {
      case '"':
      case '\'': cursor = skip_nested_string(cursor, form_at(cursor), nesting + 1) - 1; break;
      case '#': cursor = find_line_end(cursor) - 1; break;
      case '(':
      case '[':
      case '{': ++depth; break;
      case ')':
      case ']':
      case '}':
        if (depth-- > 0) break;
        if (*cursor == '}') return cursor;
        [[fallthrough]];
      case '\0': reject(brace, "'{' in an f-string was never closed");
      case ':':
        if (depth == 0) return skip_fields(cursor + 1, form, TextPlace::format_specification, nesting + 1);
        break;
      default: break;
    }
  }
}

const char* skip_fields(const char* cursor, StringForm form, TextPlace place, int nesting) {
  cursor = find_text_end(cursor, form, place);
  while (*cursor == '{') cursor = find_text_end(find_field_end(cursor, form, nesting) + 1, form, place);
  return cursor;
}

}  // namespace

void reject(const char* where, std::string_view message) { throw Rejection{where, std::string(message), false}; }

void give_up(const char* where, std::string_view message) { throw Rejection{where, std::string(message), true}; }

const char* find_line_end(const char* cursor) {
  return find_byte(cursor, [](Lanes text) { return (text == '\n') | (text == '\r') | (text == 0); });
}

CodeLine next_code_line(const char* cursor) {
  while (true) {
    const char* code = find_byte(cursor, [](Lanes text) { return text != ' '; });
    if (static_cast<unsigned char>(*code) > ' ' && *code != '#' && *code != '\\') {
      const auto column = static_cast<int32_t>(code - cursor);
      return {code, {column, column}};
    }
    if (*code == '#') code = find_line_end(code);
    if (!is_line_end(*code)) return measure_odd_line(cursor);
    cursor = code + 1;
  }
}

std::optional<StringForm> string_form(std::string_view prefix, const char* quote) {
  StringForm form = plain_form(quote);
  for (const char written : prefix) {
    const char letter = lower_letter(written);
    if (letter == 'r' && !form.raw) {
      form.raw = true;
    } else if ((letter == 'b' || letter == 'f' || letter == 't') && !form.bytes && !form.has_fields) {
      form.bytes = letter == 'b';
      form.has_fields = letter != 'b';
      form.is_template = letter == 't';
    } else if (letter != 'u' || prefix.size() > 1) {
      return std::nullopt;
    }
  }
  return form;
}

const char* find_text_end(const char* cursor, StringForm form, TextPlace place) {
  const char* const start = cursor;
  const bool in_specification = place == TextPlace::format_specification;
  const bool spans_lines = form.triple || in_specification;
  while (true) {
    cursor = find_special(cursor, form, spans_lines);
    if (*cursor == form.quote) {
      if (form.triple && (cursor[1] != form.quote || cursor[2] != form.quote)) {
        ++cursor;
        continue;
      }
      if (in_specification) reject(cursor, "'{' in an f-string was never closed");
      return cursor;
    }
    if (*cursor == '\\') {
      cursor = after_escape(cursor, form);
    } else if (*cursor != '{' && *cursor != '}') {
      reject(start, form.triple ? "a triple-quoted string was never closed" : "a string was never closed");
    } else if (!in_specification && cursor[1] == *cursor) {
      cursor += 2;
    } else if (!in_specification && *cursor == '}') {
      reject(cursor, "a single '}' is not allowed in an f-string");
    } else {
      return cursor;
    }
  }
}

const char* skip_string(const char* quote, StringForm form) { return skip_nested_string(quote, form, 0); }

const char* skip_string(const char* quote) { return skip_string(quote, form_at(quote)); }

}  // namespace kilter::syntax
