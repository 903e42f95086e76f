#pragma once

#include <string_view>
#include <vector>

#include "checks/subject.h"
#include "findings/finding.h"

// What fits or does not fit only once it is used, so that no import shows it.

namespace kilter {

/// Errors for JAX's CUDA plugins that jaxlib will not use.
std::vector<Finding> check_plugins(const Subject& subject);

/// False if the text of a `_pb2.py` shows that the installed protobuf accepts it.
bool may_be_refused(const Subject& subject, std::string_view generated_file);

}  // namespace kilter
