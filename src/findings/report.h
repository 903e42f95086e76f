#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "findings/finding.h"

namespace kilter {

enum class Verdict : uint8_t { ok, undecided, error };

/// What happens to one question in a fresh process.
struct Answer {
  std::string question;  // such as "import torch"
  Verdict verdict = Verdict::ok;
  std::vector<std::string> undecided_because;
  /// The files that would be loaded, in order. Filled only on request.
  std::vector<std::string> module_files;
  std::vector<std::string> library_files;
};

/// Everything that a check found.
struct Report {
  std::vector<Answer> answers;
  /// Errors first. Within a severity, in the order of the questions.
  std::vector<Finding> findings;
  size_t modules_followed = 0;
  size_t libraries_followed = 0;
  /// How many findings the user's rules took out.
  size_t silenced = 0;
};

}  // namespace kilter
