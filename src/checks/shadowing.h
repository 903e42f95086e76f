#pragma once

#include <optional>

#include "checks/inquiry.h"
#include "findings/finding.h"

namespace kilter {

/// If the failure comes of a package whose other copy, later on `sys.path`, would have worked, says that instead.
/// It is proven by running `entry` again with the first copy hidden. `symptom` is the failure's own diagnosis.
std::optional<Finding> find_shadowing(const Inquiry& inquiry, const Entry& entry, const imports::Process& process,
                                      const imports::Failure& failure, const Finding& symptom);

}  // namespace kilter
