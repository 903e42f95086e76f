#pragma once

#include <algorithm>
#include <string_view>

namespace kilter {

/// The unread part of a line of text, for the small grammars of this folder.
struct Cursor {
  std::string_view rest;

  static bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
  static bool is_alphanumeric(char letter) {
    return is_digit(letter) || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
  }
  static bool is_separator(char letter) { return letter == '-' || letter == '_' || letter == '.'; }
  static bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }

  bool take(std::string_view text) {
    if (!rest.starts_with(text)) return false;
    rest.remove_prefix(text.size());
    return true;
  }

  template <typename Predicate>
  std::string_view take_while(Predicate accepts) {
    const std::string_view taken(rest.begin(), std::ranges::find_if_not(rest, accepts));
    rest.remove_prefix(taken.size());
    return taken;
  }

  void skip_blanks() { take_while(is_blank); }
  /// Like `take`, after any blanks.
  bool take_token(std::string_view text) {
    skip_blanks();
    return take(text);
  }
  /// After any blanks, the letters, digits and separators of a name.
  std::string_view take_name() {
    skip_blanks();
    return take_while([](char letter) { return is_alphanumeric(letter) || is_separator(letter); });
  }
};

}  // namespace kilter
