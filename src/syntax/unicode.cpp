#include "syntax/unicode.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "support/encoding.h"

namespace kilter::syntax {
namespace {

/// The first character that takes 2, 3 and 4 bytes.
constexpr std::array<char32_t, 3> first_of_size = {0x80, 0x800, 0x10000};

}  // namespace

Character first_character(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text.front());
  const auto size = static_cast<size_t>(std::countl_one(lead));
  if (size == 0) return {lead, 1};
  if (size == 1 || size > 4 || size > text.size()) return {};
  char32_t code = lead & (0x7fU >> size);
  for (const char byte : text.substr(1, size - 1)) {
    if ((static_cast<uint8_t>(byte) & 0xc0U) != 0x80U) return {};
    code = code << 6U | (static_cast<uint8_t>(byte) & 0x3fU);
  }
  if (code < first_of_size[size - 2] || code > last_character || is_surrogate(code)) return {};
  return {code, size};
}

std::string as_utf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const Character character = first_character(text);
    append_utf8(valid, character.size == 0 ? static_cast<uint8_t>(text.front()) : character.code);
    text.remove_prefix(std::max<size_t>(character.size, 1));
  }
  return valid;
}

bool is_stray_punctuation(char32_t code) {
  constexpr auto ranges = std::to_array<std::pair<char32_t, char32_t>>({{0x80, 0xa9},
                                                                        {0xab, 0xb4},
                                                                        {0xbb, 0xbf},
                                                                        {0xd7, 0xd7},
                                                                        {0xf7, 0xf7},
                                                                        {0x2000, 0x200b},
                                                                        {0x200e, 0x203e},
                                                                        {0x2190, 0x2bff},
                                                                        {0x3000, 0x3003},
                                                                        {0xfeff, 0xfeff},
                                                                        {0xff01, 0xff0f},
                                                                        {0xff1a, 0xff20},
                                                                        {0x1f300, 0x1faff}});
  return std::ranges::any_of(ranges, [code](auto range) { return code >= range.first && code <= range.second; });
}

}  // namespace kilter::syntax
