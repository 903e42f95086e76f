#pragma once

#include <chrono>
#include <span>
#include <string>
#include <vector>

#include "checks/inquiry.h"
#include "findings/report.h"
#include "findings/survey.h"

namespace kilter {

struct Verification {
  /// The prediction's findings, corrected by what really happened.
  Report report;
  std::vector<Trial> trials;
};

/// Checks `import MODULE` for each framework, or for all that are installed, and then really runs it in a child
/// process.
Result<Verification> verify(const Inquiry& inquiry, std::vector<std::string> modules, std::chrono::seconds time_limit);

}  // namespace kilter
