#pragma once

#include "checks/inquiry.h"
#include "findings/finding.h"
#include "imports/failure.h"

namespace kilter {

/// The root cause of a failure that running `entry` met, with the chain from the user's line.
Finding diagnose_import_failure(const Inquiry& inquiry, const Entry& entry, const imports::Failure& failure);

}  // namespace kilter
