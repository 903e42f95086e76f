#pragma once

#include <vector>

#include "findings/finding.h"

namespace kilter {

/// One finding for each code and cause, errors first and otherwise in the order of first appearance. Of several, the
/// first of the worst severity is kept, and the questions that the others affect are added after its own. A finding
/// with no cause is told apart by its title.
std::vector<Finding> merge_findings(std::vector<Finding> findings);

}  // namespace kilter
