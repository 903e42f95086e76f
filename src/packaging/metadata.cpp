#include "packaging/metadata.h"

#include <algorithm>
#include <utility>

#include "packaging/cursor.h"
#include "support/text.h"

namespace kilter {
namespace {

constexpr size_t none = std::string_view::npos;

std::string_view take_line(std::string_view& text) {
  const std::string_view line = before(text, '\n');
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

/// A header goes on for as long as lines are indented, as a licence's text often is.
std::string_view take_header(std::string_view& text) {
  const std::string_view all = text;
  take_line(text);
  while (!text.empty() && Cursor::is_blank(text.front())) take_line(text);
  return all.substr(0, all.size() - text.size());
}

/// Calls `visit` with each line of an INI-like file and the name of its section.
template <typename Visit>
void for_each_entry(std::string_view text, Visit visit) {
  std::string_view section;
  while (!text.empty()) {
    const std::string_view line = trim(take_line(text));
    if (line.starts_with('[') && line.ends_with(']')) {
      section = trim(line, "[] ");
    } else if (!line.empty() && !line.starts_with('#')) {
      visit(section, line);
    }
  }
}

std::string_view after_first(std::string_view text, char separator) {
  const size_t at = text.find(separator);
  return at == none ? std::string_view() : text.substr(at + 1);
}

}  // namespace

void Metadata::add_requirement(std::string line) {
  if (Result<Requirement> requirement = Requirement::parse(line)) requirements.push_back(*std::move(requirement));
  requirement_lines.push_back(std::move(line));
}

bool has_all_headers(std::string_view text) { return contains(text, "\n\n") || contains(text, "\n\r\n"); }

Result<Metadata> parse_metadata(std::string_view text) {
  Metadata metadata;
  while (!text.empty() && text.front() != '\n' && text.front() != '\r') {
    const std::string_view header = take_header(text);
    const std::string key = to_lower(before(header, ':'));
    const std::string_view value = trim(after_first(header, ':'));
    if (key == "name" && metadata.name.empty()) metadata.name = value;
    if (key == "version" && metadata.version.empty()) metadata.version = value;
    if (key == "requires-dist") metadata.add_requirement(std::string(value));
    if (key == "provides-extra") metadata.extras.push_back(normalize_name(value));
  }
  if (metadata.name.empty()) return fail("it has no Name");
  if (metadata.version.empty()) return fail("it has no Version");
  return metadata;
}

std::vector<std::string> parse_egg_requirements(std::string_view text) {
  std::vector<std::string> lines;
  for_each_entry(text, [&](std::string_view section, std::string_view requirement) {
    const std::string_view extra = before(section, ':');
    const std::string_view marker = after_first(section, ':');
    std::string& line = lines.emplace_back(requirement);
    if (extra.empty() && marker.empty()) return;
    line += contains(requirement, "@") ? " ; " : "; ";
    if (extra.empty()) {
      line += marker;
      return;
    }
    if (!marker.empty()) line.append("(").append(marker).append(") and ");
    line.append("extra == \"").append(extra).append("\"");
  });
  return lines;
}

std::vector<EntryPoint> parse_entry_points(std::string_view text) {
  std::vector<EntryPoint> entries;
  for_each_entry(text, [&](std::string_view group, std::string_view line) {
    const std::string_view value = trim(after_first(line, '='));
    if (group.empty() || value.empty()) return;
    const std::string_view object = before(value, '[');
    EntryPoint& entry = entries.emplace_back(EntryPoint{.group = std::string(group),
                                                        .name = std::string(trim(before(line, '='))),
                                                        .value = std::string(value),
                                                        .module = std::string(trim(before(object, ':'))),
                                                        .attribute = std::string(trim(after_first(object, ':')))});
    for (const std::string_view extra : split(before(after_first(value, '['), ']'), ',')) {
      if (!trim(extra).empty()) entry.extras.push_back(normalize_name(trim(extra)));
    }
  });
  return entries;
}

}  // namespace kilter
