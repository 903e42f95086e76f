#pragma once

#include "checks/subject.h"
#include "findings/finding.h"
#include "loader/link_map.h"

namespace kilter {

/// The root cause of a failure that `LinkMap::open` gave. Its chain starts at the file that was being opened; the
/// caller adds the Python code that led there, and the importer.
Finding diagnose_load_failure(const Subject& subject, const LoadFailure& failure);

}  // namespace kilter
