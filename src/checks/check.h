#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "environment/environment.h"
#include "files/tree.h"
#include "findings/report.h"
#include "machine/machine.h"
#include "support/result.h"
#include "support/workers.h"

namespace kilter {

/// Something that Python could be started with.
struct Question {
  enum class Kind : uint8_t {
    code,    // python -c
    module,  // python -m
    path,    // a script, a notebook or a folder of them
  };

  Kind kind = Kind::code;
  std::string text;
};

struct CheckRequest {
  /// With none, the question is the whole environment.
  std::vector<Question> questions;
  /// Fills each answer's lists of files.
  bool list_files = false;
};

/// Answers each question as if in a fresh process. Fails only on a question that cannot be read or parsed.
Result<Report> check(const Tree& tree, const Machine& machine, const Environment& environment,
                     const CheckRequest& request, Workers& workers);

}  // namespace kilter
