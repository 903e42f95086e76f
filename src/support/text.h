#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kilter {

/// Every piece between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(std::span<const std::string> pieces, std::string_view separator);
std::string_view trim(std::string_view text, std::string_view characters = " \t\r\n\f\v");
std::string to_lower(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

/// The text up to the first `separator`, or all of it.
inline std::string_view before(std::string_view text, char separator) { return text.substr(0, text.find(separator)); }
/// The text after the last `separator`, or all of it.
inline std::string_view after_last(std::string_view text, char separator) {
  return text.substr(text.rfind(separator) + 1);
}
inline bool contains(std::string_view text, std::string_view piece) {
  return text.find(piece) != std::string_view::npos;
}

/// The number that all of `text` spells in decimal.
std::optional<long long> parse_integer(std::string_view text);

/// `text` as one word of a POSIX shell command.
std::string shell_quote(std::string_view text);

}  // namespace kilter
