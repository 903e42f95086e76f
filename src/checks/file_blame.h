#pragma once

#include <optional>
#include <string_view>

#include "checks/subject.h"
#include "findings/finding.h"

// Whether a failed import is only the symptom of files that are not what their installer wrote. Each finding is an
// error without a chain, and has the same `cause` as the one that `check_installed_files` gives for the same files.

namespace kilter {

/// For a file that a failed import involves: whether it was overwritten by another distribution, is listed but
/// missing, is cut short, or is a stale extension module in a distribution's folder.
std::optional<Finding> blame_file(const Subject& subject, std::string_view path);

/// For a module that cannot be found: whether a distribution lists it, or has it in an editable source that is gone.
std::optional<Finding> blame_missing_module(const Subject& subject, std::string_view dotted_name);

}  // namespace kilter
