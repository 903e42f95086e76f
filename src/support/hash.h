#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>

namespace kilter {

constexpr uint64_t mix_hashes(uint64_t left, uint64_t right) {
  const __uint128_t product = static_cast<__uint128_t>(left ^ 0x9e3779b97f4a7c15U) * (right ^ 0xd6e8feb86659fd93U);
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64U);
}

namespace detail {

template <typename Word>
constexpr uint64_t load_word(const char* bytes) {
  Word word = 0;
  if (std::is_constant_evaluated()) {
    for (size_t i = 0; i < sizeof(Word); ++i) word |= static_cast<Word>(static_cast<uint8_t>(bytes[i])) << (8 * i);
  } else {
    std::memcpy(&word, bytes, sizeof(Word));
  }
  return word;
}

}  // namespace detail

/// A 64-bit hash that also works at compile time, so that code can `switch` on a name.
constexpr uint64_t hash_text(std::string_view text) {
  const char* bytes = text.data();
  const size_t size = text.size();
  uint64_t state = (size + 1) * 0xa0761d6478bd642fU;
  uint64_t last = 0;
  if (size >= 8) {
    for (size_t i = 0; i + 8 < size; i += 8) state = mix_hashes(state, detail::load_word<uint64_t>(bytes + i));
    last = detail::load_word<uint64_t>(bytes + size - 8);
  } else if (size >= 4) {
    last = detail::load_word<uint32_t>(bytes) << 32U | detail::load_word<uint32_t>(bytes + size - 4);
  } else if (size > 0) {
    last = detail::load_word<uint8_t>(bytes) << 16U | detail::load_word<uint8_t>(bytes + (size / 2)) << 8U |
           detail::load_word<uint8_t>(bytes + size - 1);
  }
  return mix_hashes(state, last);
}

consteval uint64_t operator""_hash(const char* text, size_t size) { return hash_text({text, size}); }

/// Lets a map with `std::string` keys be searched with a view.
struct TextHash {
  using is_transparent = void;
  size_t operator()(std::string_view text) const { return hash_text(text); }
};

}  // namespace kilter
