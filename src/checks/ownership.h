#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "environment/environment.h"
#include "findings/finding.h"

// Whose a file is, in the terms that findings use.

namespace kilter {

/// The distribution whose copy of the file is on disk. Null if there is none.
const Distribution* owner_of(const Environment& environment, std::string_view path);

/// The package folder or module, directly inside an entry of `sys.path`, that holds `path`. Empty if none does.
std::string top_level_path(const Environment& environment, std::string_view path);

/// Skips null and repeats, and stops at six: a finding that names more has not found the culprit.
void add_packages(Finding& finding, std::initializer_list<const Distribution*> distributions);

}  // namespace kilter
