#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kilter {

std::string escape_markup(std::string_view text);
/// The fence is longer than any run of backticks inside, so that no line can close it.
std::string code_block(const std::vector<std::string>& lines);

}  // namespace kilter
