#pragma once

#include "checks/answers.h"

namespace kilter {

/// Imports every distribution's own modules and console scripts, and checks its files and requirements.
void check_whole_environment(const Inquiry& inquiry, Answerer& answerer, Report& report);

}  // namespace kilter
