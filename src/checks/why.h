#pragma once

#include <optional>
#include <string>
#include <vector>

#include "checks/check.h"
#include "findings/resolution.h"

namespace kilter {

struct WhyRequest {
  std::string name;
  /// If it is not given, the first kind that has such a name.
  std::optional<NameKind> kind;
  /// With none, the imports of the distributions that ask for the name.
  std::vector<Question> questions;
};

/// Empty if nothing has the name or asks for it. Fails only on a question that cannot be read or parsed.
Result<std::vector<Resolution>> resolve_name(const Inquiry& inquiry, const WhyRequest& request);

}  // namespace kilter
