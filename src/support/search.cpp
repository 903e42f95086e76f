#include "support/search.h"

#include "support/lanes.h"

namespace kilter {

// Sixteen places are tested at once for three of the wanted bytes, and only those that pass are compared in full.
size_t find_bytes(std::string_view bytes, std::string_view wanted, size_t from) {
  if (wanted.size() < 2) return bytes.find(wanted, from);
  const size_t middle = wanted.size() / 2;
  const size_t last = wanted.size() - 1;
  const auto equals_at = [&](size_t start, size_t offset) {
    return load_lanes(bytes.data() + start + offset) == static_cast<signed char>(wanted[offset]);
  };
  for (; from < bytes.size() && last + lane_count <= bytes.size() - from; from += lane_count) {
    for (uint32_t places = lane_bits(equals_at(from, 0) & equals_at(from, middle) & equals_at(from, last)); places != 0;
         places &= places - 1) {
      const size_t place = from + static_cast<size_t>(std::countr_zero(places));
      if (bytes.substr(place, wanted.size()) == wanted) return place;
    }
  }
  return bytes.find(wanted, from);
}

}  // namespace kilter
