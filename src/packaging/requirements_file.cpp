#include "packaging/requirements_file.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "packaging/cursor.h"
#include "support/encoding.h"
#include "support/text.h"

namespace kilter {
namespace {

constexpr size_t none = std::string_view::npos;
constexpr size_t deepest_nesting = 32;

std::string decode_wide(std::string_view bytes, size_t width, bool big_endian) {
  std::string text;
  uint32_t high_surrogate = 0;
  for (size_t at = width; at + width <= bytes.size(); at += width) {
    uint32_t unit = 0;
    for (size_t i = 0; i < width; ++i)
      unit = unit << 8U | static_cast<uint8_t>(bytes[at + (big_endian ? i : width - 1 - i)]);
    if (unit >> 10U == 0x36) {
      high_surrogate = unit & 0x3ffU;
    } else {
      append_utf8(text, unit >> 10U == 0x37 ? 0x10000 + (high_surrogate << 10U) + (unit & 0x3ffU) : unit);
    }
  }
  return text;
}

/// `pip freeze > requirements.txt` writes UTF-16 in PowerShell.
std::string decode(std::string_view bytes) {
  using namespace std::string_view_literals;
  if (bytes.starts_with("\xff\xfe\0\0"sv)) return decode_wide(bytes, 4, false);
  if (bytes.starts_with("\0\0\xfe\xff"sv)) return decode_wide(bytes, 4, true);
  if (bytes.starts_with("\xff\xfe")) return decode_wide(bytes, 2, false);
  if (bytes.starts_with("\xfe\xff")) return decode_wide(bytes, 2, true);
  return std::string(bytes.substr(bytes.starts_with("\xef\xbb\xbf") ? 3 : 0));
}

/// The text before the first word that starts with `start`.
std::string_view before_word(std::string_view line, std::string_view start) {
  size_t at = line.find(start);
  while (at != none && at > 0 && !Cursor::is_blank(line[at - 1])) at = line.find(start, at + 1);
  return trim(line.substr(0, at));
}

std::optional<std::string_view> option_value(std::string_view line, std::string_view brief, std::string_view full) {
  Cursor cursor{line};
  if (!cursor.take(std::string(full) + '=') && !cursor.take(full) && !cursor.take(brief)) return std::nullopt;
  return trim(trim(cursor.rest), "\"'");
}

/// pip also takes a folder, an archive or an address in place of a requirement.
bool is_location(std::string_view text) {
  const std::string_view start = trim(text.substr(0, text.find_first_of("@;[")));
  const auto is_archive = [&](std::string_view end) { return start.ends_with(end); };
  return start.starts_with('.') || contains(start, "/") ||
         std::ranges::any_of(std::initializer_list<std::string_view>{".whl", ".zip", ".tar.gz", ".tgz"}, is_archive);
}

/// The requirement that a location stands for, as far as its text tells. Empty if it does not.
std::string requirement_of_location(std::string_view text) {
  const size_t semicolon = std::min(text.find(';'), text.size());
  const std::string_view location = trim(text.substr(0, semicolon));
  std::string requirement;
  if (const size_t egg = location.find("egg="); egg != none && contains(location.substr(0, egg), "#")) {
    requirement = before(location.substr(egg + 4), '&');
  } else if (const std::string_view file = after_last(before(location, '#'), '/'); file.ends_with(".whl")) {
    const std::vector<std::string_view> parts = split(file, '-');
    if (parts.size() >= 5)
      requirement.append(parts[0]).append("==").append(replace_all(to_lower(parts[1]), "%2b", "+"));
  }
  return requirement.empty() ? requirement : requirement.append(text.substr(semicolon));
}

struct Reader {
  const ReadFile& read_file;
  RequirementsFile file;
  std::vector<std::string> open_files;

  Result<void> read(const std::string& path) {
    if (std::ranges::count(open_files, path) != 0) return fail(path + " includes itself");
    if (open_files.size() == deepest_nesting)
      return fail(path + " lies inside 32 other requirements files; does one of them include itself?");
    const Result<std::string> bytes = read_file(path);
    if (!bytes) return tl::unexpected(bytes.error());
    open_files.push_back(path);
    const std::string text = replace_all(replace_all(decode(*bytes), "\r\n", "\n"), "\r", "\n");
    const std::vector<std::string_view> lines = split(text, '\n');
    for (size_t next = 0; next < lines.size();) {
      const size_t number = next + 1;
      const Result<void> outcome = read_line(before_word(take_joined_line(lines, next), "#"));
      if (!outcome) return fail(path + ":" + std::to_string(number) + ": " + outcome.error().message);
    }
    open_files.pop_back();
    return {};
  }

  static std::string take_joined_line(const std::vector<std::string_view>& lines, size_t& next) {
    std::string joined;
    while (next < lines.size()) {
      const std::string_view line = lines[next++];
      if (trim(line).starts_with('#')) break;
      joined += trim(line, "\\");
      if (!line.ends_with('\\')) break;
    }
    return joined;
  }

  Result<void> read_line(std::string_view line) {
    if (line.starts_with("--require-hashes")) return {};
    if (const auto nested = option_value(line, "-r", "--requirement")) {
      const std::string& current = open_files.back();
      return read(current.substr(0, nested->starts_with('/') ? 0 : current.rfind('/') + 1).append(*nested));
    }
    const std::optional<std::string_view> editable = option_value(line, "-e", "--editable");
    if (!editable && line.starts_with('-')) {
      read_index_option(line);
      return {};
    }
    std::string text(before_word(editable.value_or(line), "--"));
    if (editable || is_location(text)) text = requirement_of_location(text);
    if (text.empty()) return {};
    return Requirement::parse(text).map([&](Requirement&& parsed) {
      for (std::string_view word : split(line, ' ')) {
        word = after_last(trim(word), '=');
        if (word.starts_with("sha256:")) file.hashes.emplace(parsed.name, to_lower(after_last(word, ':')));
      }
      file.requirements.push_back(std::move(parsed));
    });
  }

  void read_index_option(std::string_view line) {
    if (line == "--no-index") file.index_options.emplace_back(line, "");
    for (const auto& [brief, full] :
         {std::pair{"-i", "--index-url"}, {"--extra-index-url", "--extra-index-url"}, {"-f", "--find-links"}}) {
      if (const auto value = option_value(line, brief, full)) file.index_options.emplace_back(full, *value);
    }
  }
};

}  // namespace

Result<RequirementsFile> read_requirements_file(std::string_view path, const ReadFile& read_file) {
  Reader reader{.read_file = read_file};
  return reader.read(std::string(path)).map([&] { return std::move(reader.file); });
}

}  // namespace kilter
