#include "packaging/record.h"

#include <algorithm>

#include "support/text.h"

namespace kilter {
namespace {

/// Removes one CSV field and its comma from `line`.
std::string_view take_field(std::string_view& line, Record& record) {
  std::string_view field = before(line, ',');
  size_t length = field.size();
  if (line.starts_with('"')) {
    size_t close = line.find('"', 1);
    while (close != std::string_view::npos && line.substr(close).starts_with("\"\"")) close = line.find('"', close + 2);
    close = std::min(close, line.size());
    field = record.keep(replace_all(line.substr(1, close - 1), "\"\"", "\""));
    length = close + 1;
  }
  line.remove_prefix(std::min(length + 1, line.size()));
  return field;
}

}  // namespace

Result<Record> parse_record(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return fail("it is not text");
  Record record;
  const std::vector<std::string_view> lines = split(text, '\n');
  record.files.reserve(lines.size());
  for (std::string_view line : lines) {
    while (line.ends_with('\r')) line.remove_suffix(1);
    if (line.empty()) continue;
    // A last line without its commas was cut short, and its path may never have existed.
    if (line.end() == text.end() && !contains(line, ",")) return fail("it is cut short");
    RecordedFile& file = record.files.emplace_back();
    file.path = take_field(line, record);
    file.hash = take_field(line, record);
    if (const auto size = parse_integer(take_field(line, record)); size >= 0) file.size = *size;
  }
  return record;
}

}  // namespace kilter
