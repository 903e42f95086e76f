#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "files/tree.h"

namespace kilter {

/// Like `os.path.lexists`: a link that leads nowhere counts.
bool exists(const Tree& tree, std::string_view path);
/// Those whose names start with `prefix`. None if `folder` cannot be listed.
std::span<const DirectoryEntry> entries_in(const Tree& tree, std::string_view folder, std::string_view prefix = {});
/// All but the folders at any depth, relative to `folder`. A link is not followed.
std::vector<std::string> files_below(const Tree& tree, std::string_view folder);

}  // namespace kilter
