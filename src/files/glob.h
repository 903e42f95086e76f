#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "files/tree.h"

namespace kilter {

/// Like `fnmatch.fnmatchcase`, on UTF-8 text.
bool matches_pattern(std::string_view name, std::string_view pattern);

/// Like `sorted(glob.glob(absolute_pattern))`.
std::vector<std::string> glob(const Tree& tree, std::string_view absolute_pattern);

}  // namespace kilter
