#pragma once

#include "checks/subject.h"
#include "findings/finding.h"
#include "imports/failure.h"

// Packages often catch the failure of their own library, so that the import "works" and the feature is gone.

namespace kilter {

/// Whether a failure that a handler hid is worth a warning, given what the process went on to load.
bool costs_a_feature(const imports::Failure& failure, const LinkMap& loaded);

/// Whether it leaves an add-on to another package without any of its compiled code. `finding` is its diagnosis.
bool costs_main_function(const Subject& subject, const imports::Failure& failure, const LinkMap& loaded,
                         const Finding& finding);

}  // namespace kilter
