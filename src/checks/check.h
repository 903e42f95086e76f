#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "findings/report.h"
#include "packaging/requirement.h"
#include "support/result.h"

namespace kilter {

class Inquiry;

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
  /// Versions that must hold. With these and no question, only they are checked.
  std::vector<Requirement> required;
  /// Fills each answer's lists of files.
  bool list_files = false;
};

/// Answers each question as if in a fresh process. Fails only on a question that cannot be read or parsed.
Result<Report> check(const Inquiry& inquiry, const CheckRequest& request);

}  // namespace kilter
