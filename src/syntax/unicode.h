#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace kilter::syntax {

struct Character {
  char32_t code = 0;
  size_t size = 0;  // in bytes; 0 if they are not UTF-8
};

/// The character that `text`, which is not empty, starts with.
Character first_character(std::string_view text);
/// `text` with each byte that is no part of a UTF-8 character read as Latin-1.
std::string as_utf8(std::string_view text);

constexpr char32_t last_character = 0x10ffff;
inline bool is_surrogate(char32_t code) { return code >= 0xd800 && code <= 0xdfff; }

/// Whether `code` is a space, quote, dash or the like that pasted code often has and no name may. Not exhaustive.
bool is_stray_punctuation(char32_t code);

}  // namespace kilter::syntax
