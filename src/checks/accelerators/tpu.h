#pragma once

#include <optional>
#include <span>

#include "checks/subject.h"
#include "findings/finding.h"
#include "runtime/selection.h"

namespace kilter {

/// An error if the framework has no libtpu, and a warning if it has another release than it asks for. `all` are the
/// selections of every framework that is installed. A stale hook is left to `check_runtime_hook`.
std::optional<Finding> judge_tpu_runtime(const Subject& subject, const RuntimeSelection& selection,
                                         std::span<const RuntimeSelection> all);

}  // namespace kilter
