#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "support/hash.h"

// For `*_fuzz.cpp` only, each of which is a program for libFuzzer that defines `fuzz`.

namespace kilter {

void fuzz(std::string_view input);

/// Ends the run as a crash would, so that libFuzzer keeps the input.
inline void require(bool holds, const char* property) {
  if (holds) return;
  std::fputs(property, stderr);
  std::abort();
}

/// Reads every byte, so that the sanitizer sees a view that points where it should not.
inline void touch(std::string_view bytes) { [[maybe_unused]] const volatile uint64_t hash = hash_text(bytes); }

}  // namespace kilter

// NOLINTNEXTLINE(readability-identifier-naming, misc-definitions-in-headers): libFuzzer's name, once in each program
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  kilter::fuzz({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
