#pragma once

#include <optional>
#include <string>
#include <vector>

#include "checks/subject.h"
#include "findings/finding.h"

// What can go wrong with the hook of `kilter runtime`.

namespace kilter {

/// Warns of damaged state, and of each framework whose runtime no longer serves.
std::vector<Finding> check_runtime_hook(const Subject& subject);

/// If `file` is the hook, and `message` its refusal to import a second framework.
std::optional<Finding> diagnose_hook_refusal(const Subject& subject, std::string_view file, std::string_view message);

}  // namespace kilter
