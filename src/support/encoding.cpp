#include "support/encoding.h"

#include <algorithm>
#include <charconv>
#include <cstdint>

namespace kilter {

void append_utf8(std::string& text, char32_t code) {
  constexpr uint32_t first_byte[] = {0, 0xc0, 0xe0, 0xf0};
  constexpr uint32_t limits[] = {0x80, 0x800, 0x10000};
  auto more = static_cast<uint32_t>(std::ranges::count_if(limits, [&](char32_t limit) { return code >= limit; }));
  text += static_cast<char>(first_byte[more] | (code >> (6 * more)));
  while (more-- > 0) text += static_cast<char>(0x80U | ((code >> (6 * more)) & 0x3fU));
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    unsigned byte = 0;
    const bool escaped = text.size() >= 3 && text[0] == '%' &&
                         std::from_chars(&text[1], text.begin() + 3, byte, 16).ptr == text.begin() + 3;
    decoded += escaped ? static_cast<char>(byte) : text[0];
    text.remove_prefix(escaped ? 3 : 1);
  }
  return decoded;
}

}  // namespace kilter
