#pragma once

#include <cctype>
#include <string>
#include <string_view>
#include <vector>

namespace kilter {

/// An ASCII letter or digit, or an underscore.
inline bool is_word_character(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_';
}

/// The pieces between any of `separators`, without empty ones.
inline std::vector<std::string> split_words(std::string_view text, std::string_view separators = " \t\r\n") {
  std::vector<std::string> words;
  for (size_t start = 0; (start = text.find_first_not_of(separators, start)) != std::string_view::npos;) {
    start += words.emplace_back(text.substr(start, text.find_first_of(separators, start) - start)).size();
  }
  return words;
}

}  // namespace kilter
