#pragma once

#include <vector>

#include "checks/subject.h"
#include "findings/finding.h"

namespace kilter {

/// Errors for JAX's CUDA plugins that jaxlib will not use, or whose two wheels do not belong together.
std::vector<Finding> check_jax_plugins(const Subject& subject);

}  // namespace kilter
