#pragma once

#include <vector>

#include "checks/subject.h"
#include "findings/finding.h"

namespace kilter {

/// Compares what every distribution lists with what is on disk. Gives one `overwritten-files` finding for each pair of
/// distributions that collide, and one `damaged-file` finding for each that is incomplete. May run on a worker.
std::vector<Finding> check_installed_files(const Subject& subject);

}  // namespace kilter
