#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "findings/finding.h"
#include "solve/index/wheel.h"

// What a wheel was built for, as far as a few ranges of it tell.

namespace kilter {

/// gpu-arch and driver-too-old errors for the resolver's machine. `label` stands for the release in their titles.
Result<std::vector<Finding>> judge_gpu_build(Wheel& wheel, const std::string& label);
/// symbol-version, if its tag or one of its libraries asks for a newer glibc than that machine has.
Result<std::optional<Finding>> judge_glibc(Wheel& wheel, const std::string& label);

/// The versions of NumPy that its extension modules accept, such as "<2". Empty if none says. The module that is
/// named like `likely` is read first.
Result<std::string> numpy_accepted(Wheel& wheel, std::string_view likely = {});

}  // namespace kilter
