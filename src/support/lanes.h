#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace kilter {

/// Sixteen bytes that are compared at once. A comparison gives -1 in each lane where it holds. Lanes are signed, so
/// `lanes < 0` finds what is not ASCII.
using Lanes = signed char __attribute__((vector_size(16)));
constexpr size_t lane_count = sizeof(Lanes);

inline Lanes load_lanes(const void* bytes) {
  Lanes lanes;
  std::memcpy(&lanes, bytes, sizeof(lanes));
  return lanes;
}

/// A comparison's result, as one bit a lane.
inline uint32_t lane_bits(Lanes matches) {
#ifdef __SSE2__
  return static_cast<uint32_t>(_mm_movemask_epi8(std::bit_cast<__m128i>(matches)));
#else
  // The product gathers the top bit of each of a word's bytes in its top byte.
  using Words = uint64_t __attribute__((vector_size(16)));
  const Words words = std::bit_cast<Words>(matches) & 0x8080808080808080U;
  return static_cast<uint32_t>((words[0] * 0x0002040810204081U >> 56U) | (words[1] * 0x0002040810204081U >> 56U << 8U));
#endif
}

inline uint64_t load_word(const void* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof(word));
  return word;
}

/// 48 bytes, of which the first `count` have every bit set and the rest none.
inline const signed char* first_bytes_mask(int count) {
  constexpr size_t size = 3 * lane_count;
  alignas(64) static constexpr auto window = [] {
    std::array<signed char, 2 * size> bytes{};
    for (size_t index = 0; index < size; ++index) bytes[index] = -1;
    return bytes;
  }();
  return window.data() + size - count;
}

/// The first byte that `stops` holds for. It must hold for NUL, since only the padding ends the search.
template <typename Predicate>
const char* find_byte(const char* cursor, Predicate stops) {
  for (;; cursor += lane_count) {
    if (const uint32_t bits = lane_bits(stops(load_lanes(cursor))); bits != 0) return cursor + std::countr_zero(bits);
  }
}

}  // namespace kilter
