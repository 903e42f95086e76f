#pragma once

#include <vector>

#include "checks/inquiry.h"
#include "findings/survey.h"

namespace kilter {

/// Each installed framework, with the files that it would use for an accelerator, whether or not the machine has one.
std::vector<FrameworkSurvey> survey_frameworks(const Inquiry& inquiry);

}  // namespace kilter
