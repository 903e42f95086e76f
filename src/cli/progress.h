#pragma once

#include <string>

// Standard error, for all that is not a command's result.

namespace kilter {

/// Prints text that is safe for a terminal already.
void tell(const std::string& text);
/// Prints a line of any text.
void show_progress(const std::string& line);
/// The same, for a command that is otherwise silent there unless it fails: only a terminal gets it.
void show_progress_on_terminal(const std::string& line);

}  // namespace kilter
