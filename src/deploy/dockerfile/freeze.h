#pragma once

#include <string>
#include <vector>

#include "environment/environment.h"

namespace kilter {

/// A requirement for each distribution of an environment, which names its exact release or where it came from.
/// Installers are left out, since the image has no use for them.
std::vector<std::string> freeze(const Environment& environment);

}  // namespace kilter
