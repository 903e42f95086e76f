#include "report/display.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <optional>

#include "files/path.h"
#include "support/text.h"

namespace kilter {
namespace {

struct Character {
  uint32_t code_point = 0;
  size_t size = 0;
};

bool is_continuation(char byte) { return (static_cast<uint8_t>(byte) & 0xc0U) == 0x80; }

/// The first character of `text`, if it is well formed by RFC 3629.
std::optional<Character> decode_utf8(std::string_view text) {
  const auto first = static_cast<uint8_t>(text.front());
  const auto size = static_cast<size_t>(std::countl_one(first));
  if (size == 0) return Character{first, 1};
  if (size == 1 || size > 4 || size > text.size()) return std::nullopt;

  uint32_t code_point = first & (0x7fU >> size);
  for (const char byte : text.substr(1, size - 1)) {
    if (!is_continuation(byte)) return std::nullopt;
    code_point = code_point << 6U | (static_cast<uint8_t>(byte) & 0x3fU);
  }
  constexpr uint32_t smallest_of_size[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code_point >= 0xd800 && code_point <= 0xdfff;
  if (code_point < smallest_of_size[size] || code_point > 0x10ffff || is_surrogate) return std::nullopt;
  return Character{code_point, size};
}

bool is_control(uint32_t code_point) {
  const auto within = [&](uint32_t low, uint32_t high) { return code_point >= low && code_point <= high; };
  const bool breaks_or_reorders = within(0x2028, 0x202e) || within(0x2066, 0x2069);
  return code_point < 0x20 || within(0x7f, 0x9f) || breaks_or_reorders;
}

std::string escape(uint32_t code_point) {
  if (code_point == '\t') return " ";
  if (code_point == '\n') return "\\n";
  return code_point < 0x80 ? fmt::format("\\x{:02x}", code_point) : fmt::format("\\u{:04x}", code_point);
}

/// Replaces `from` wherever `fits` accepts the characters before and after it. Beyond either end is a space.
std::string replace_between(std::string_view text, std::string_view from, std::string_view to,
                            bool (*fits)(char, char)) {
  if (from.empty()) return std::string(text);
  std::string result;
  size_t copied = 0;
  for (size_t at = text.find(from); at != std::string_view::npos; at = text.find(from, std::max(at + 1, copied))) {
    const size_t end = at + from.size();
    if (!fits(at == 0 ? ' ' : text[at - 1], end == text.size() ? ' ' : text[end])) continue;
    result.append(text.substr(copied, at - copied)).append(to);
    copied = end;
  }
  return result.append(text.substr(copied));
}

bool is_alphanumeric(char character) { return std::isalnum(static_cast<uint8_t>(character)) != 0; }
bool is_whole_word(char previous, char next) { return !is_alphanumeric(previous) && !is_alphanumeric(next); }
bool starts_path(char previous, char next) { return contains(" '\"`(=:", {&previous, 1}) && next != ' '; }

/// Empty for the root, which is not worth cutting off.
std::string as_prefix(std::string_view folder) { return folder.size() > 1 ? std::string(folder) + '/' : std::string(); }

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::optional<Character> character = decode_utf8(text);
    if (!character) {
      result += fmt::format("\\x{:02x}", static_cast<uint8_t>(text.front()));
    } else if (is_control(character->code_point)) {
      result += escape(character->code_point);
    } else {
      result += text.substr(0, character->size);
    }
    text.remove_prefix(character ? character->size : 1);
  }
  return result;
}

size_t character_count(std::string_view text) {
  return text.size() - static_cast<size_t>(std::ranges::count_if(text, is_continuation));
}

std::string abbreviate(std::string text, size_t limit) {
  constexpr std::string_view dots = "...";
  if (character_count(text) <= limit) return text;
  size_t end = 0;
  for (size_t kept = dots.size(); kept < limit; ++kept) {
    ++end;
    while (is_continuation(text[end])) ++end;
  }
  text.resize(end);
  return text.append(dots);
}

std::string hidden_note(size_t count) { return fmt::format("and {} more, which --verbose shows", count); }

std::string python_version(const PythonInstallation& python) {
  const std::string micro = python.micro_version ? fmt::format(".{}", *python.micro_version) : "";
  return fmt::format("3.{}{}{}", python.minor_version, micro, python.free_threaded ? "t" : "");
}

Display::Display(const Environment& environment, const Machine& machine, Audience audience)
    : working_directory_(as_prefix(machine.working_directory)) {
  const auto site = std::ranges::find(environment.search_path, PathOrigin::site, &PathEntry::origin);
  if (site != environment.search_path.end()) site_folder_ = as_prefix(site->path);
  if (!site_folder_.empty() && !environment.distributions.empty()) {
    real_site_folder_ = as_prefix(environment.distributions.front()->tree().real_path(site->path));
  }
  if (audience == Audience::user) return;

  if (const std::string home = normal_path(machine.variable("HOME").value_or("/")); home.size() > 1) home_ = home;
  user_ = machine.variable("USER").value_or(machine.variable("LOGNAME").value_or(base_name(home_)));
  // It names nobody, and is a common word in paths and messages.
  if (user_ == "root") user_.clear();
}

std::string Display::path(std::string_view path) const {
  for (const std::string* folder : {&site_folder_, &real_site_folder_, &working_directory_}) {
    if (!folder->empty() && path.starts_with(*folder)) return verbatim(path.substr(folder->size()));
  }
  return verbatim(path);
}

std::string Display::prose(std::string_view text) const {
  std::string without_site = replace_between(text, site_folder_, "", starts_path);
  without_site = replace_between(without_site, real_site_folder_, "", starts_path);
  return verbatim(replace_between(without_site, working_directory_, "./", starts_path));
}

std::string Display::verbatim(std::string_view text) const {
  const std::string without_home = replace_between(text, home_, "~", is_whole_word);
  return printable(replace_between(without_home, user_, "USER", is_whole_word));
}

}  // namespace kilter
