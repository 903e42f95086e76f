#pragma once

#include <string>
#include <vector>

#include "imports/failure.h"

namespace kilter::imports {

/// What became of one question. The failures live as long as the process that answered it.
struct Outcome {
  /// What certainly stops it. Null if nothing is proven to.
  const Failure* failure = nullptr;
  /// Failures on paths through the user's own code that may or may not be taken.
  std::vector<const Failure*> possible;
  /// Failures that certainly happen, and that a handler hides.
  std::vector<const Failure*> swallowed;
  /// What the user's code names and could not be followed.
  std::vector<std::string> undecided;
  /// It reused modules of an earlier question in a way that a fresh process might not bear out.
  bool needs_fresh_process = false;
};

}  // namespace kilter::imports
