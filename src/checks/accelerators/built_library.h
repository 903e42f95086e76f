#pragma once

#include <string>

#include "checks/inquiry.h"

// A library that the user has built, such as a custom operator, as a question.

namespace kilter {

bool is_built_library(const Tree& tree, const std::string& path);
/// Imports the framework that it was built against, and then loads it. `spelling` is what the user called it.
Entry library_entry(const Subject& subject, const std::string& path, const std::string& spelling);

}  // namespace kilter
