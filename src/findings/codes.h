#pragma once

#include <string_view>
#include <vector>

#include "findings/finding.h"
#include "findings/report.h"
#include "support/result.h"

namespace kilter {

/// The spelling that users see, such as "missing-module".
std::string_view name_of(Code code);
std::string_view name_of(Severity severity);
std::string_view name_of(Verdict verdict);
std::string_view name_of(Need::Kind kind);

std::vector<Code> all_codes();
Result<Code> parse_code(std::string_view name);

/// A code's section of data/codes.md.
struct Explanation {
  std::string_view summary;  // one line
  std::string_view details;
};

Explanation explain(Code code);

}  // namespace kilter
