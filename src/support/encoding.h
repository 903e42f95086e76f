#pragma once

#include <string>
#include <string_view>

namespace kilter {

void append_utf8(std::string& text, char32_t code);

/// A part of a URL, with each `%XX` as the byte that it stands for.
std::string percent_decode(std::string_view text);

}  // namespace kilter
