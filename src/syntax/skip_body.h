#pragma once

#include <cstdint>

#include "syntax/scan.h"

namespace kilter::syntax {

struct SkippedBody {
  const char* end = nullptr;
  CodeLine next;
  // The first of each, if any. Older Pythons cannot read them, even in a function that is never called.
  const char* match_statement = nullptr;
  const char* except_star = nullptr;
};

/// Skips from after the colon of a `def` at `column` to the first statement that is indented no further than it.
SkippedBody skip_body(const char* cursor, int32_t column);

}  // namespace kilter::syntax
