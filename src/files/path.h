#pragma once

#include <string>
#include <string_view>

// Paths as text. Nothing here looks at a file.

namespace kilter {

/// Like `os.path.join`: an absolute `name` replaces `folder`.
std::string join_path(std::string_view folder, std::string_view name);
/// Like `os.path.dirname`.
std::string_view parent_path(std::string_view path);
/// Like `os.path.basename`.
std::string_view base_name(std::string_view path);
/// Like `os.path.normpath`.
std::string normal_path(std::string_view path);
/// Whether `path` is `folder` or lies below it. Both must be normal.
bool is_within(std::string_view path, std::string_view folder);
/// What follows `folder` and its slash in `path`, which must be within it.
std::string_view path_below(std::string_view path, std::string_view folder);

}  // namespace kilter
