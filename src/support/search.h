#pragma once

#include <cstddef>
#include <string_view>

namespace kilter {

/// Like `bytes.find(wanted, from)`, and several times faster than that or `memmem` on megabytes.
size_t find_bytes(std::string_view bytes, std::string_view wanted, size_t from = 0);

inline bool holds_bytes(std::string_view bytes, std::string_view wanted) {
  return find_bytes(bytes, wanted) != std::string_view::npos;
}

}  // namespace kilter
