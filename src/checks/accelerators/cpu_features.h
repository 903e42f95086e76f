#pragma once

#include <optional>

#include "checks/subject.h"
#include "findings/finding.h"

namespace kilter {

/// An error if one of the libraries tests the CPU as it starts, and would refuse this one.
std::optional<Finding> check_cpu_features(const Subject& subject, const LinkMap& loaded);

}  // namespace kilter
