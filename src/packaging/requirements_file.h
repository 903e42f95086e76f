#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "packaging/requirement.h"
#include "support/result.h"

namespace kilter {

using ReadFile = std::function<Result<std::string>(std::string_view path)>;

/// The requirements in a file of pip's format, and in those that it names with `-r`, whose paths are relative to it.
/// Other options, and paths or addresses that do not give a distribution's name, are skipped. An error names the line.
Result<std::vector<Requirement>> read_requirements_file(std::string_view path, const ReadFile& read_file);

}  // namespace kilter
