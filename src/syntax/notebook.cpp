#include "syntax/notebook.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <optional>

#include "support/json.h"
#include "support/text.h"
#include "syntax/lexer.h"
#include "syntax/parser.h"

// IPython rewrites a cell before Python sees it. Its escapes count only where a statement starts, so the lexer has to
// tell where that is: `%` and `!` at the start of a line inside brackets or a string are Python's.

namespace kilter::syntax {
namespace {

using Json = nlohmann::json;

/// Cell magics that run their body as Python in the kernel.
constexpr auto python_cell_magics =
    std::to_array<std::string_view>({"capture", "debug", "ipytest", "memit", "prun", "time", "timeit"});

/// The magics that people write without `%`, which works in a cell of one line.
constexpr auto bare_magics = std::to_array<std::string_view>(
    {"cat", "cd",  "conda", "cp", "env", "history", "load_ext", "ls", "mamba", "matplotlib", "mkdir",
     "mv",  "pip", "pwd",   "rm", "run", "time",    "timeit",   "uv", "who",   "whos"});

std::string_view first_word(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, is_word_byte)};
}

std::string_view indentation_of(std::string_view line) { return line.substr(0, line.find_first_not_of(" \t")); }

bool is_bare_magic(std::string_view cell) {
  const std::string_view word = first_word(cell);
  const std::string_view arguments = cell.substr(word.size());
  return !contains(cell, "\n") && std::ranges::count(bare_magics, word) > 0 &&
         (arguments.empty() || (arguments.front() == ' ' && trim(arguments).find_first_of("=(,:") != 0));
}

bool starts_foreign_cell(std::string_view code) {
  return code.starts_with("%%") && std::ranges::count(python_cell_magics, first_word(code.substr(2))) == 0;
}

/// The number of lines of the statement that `text` starts with, or nothing if it is IPython's: `!x`, `x = !y`, `x?`.
std::optional<size_t> python_lines(std::string_view text) {
  const auto starts_with_any = [](std::string_view code, std::string_view escapes) {
    return contains(escapes, trim(code, " \t").substr(0, 1));
  };
  if (starts_with_any(text, "!%?,;/")) return std::nullopt;
  Lexer lexer(text, Encoding::utf8);
  try {
    for (lexer.advance(); lexer.token() != Token::newline; lexer.advance()) {
      const bool assigns = lexer.token() == Token::equals && lexer.bracket_depth() == 0;
      if (assigns && starts_with_any({lexer.end(), text.end()}, "!%")) return std::nullopt;
    }
    return std::count(text.begin(), lexer.begin(), '\n') + 1;
  } catch (const Rejection&) {
    if (trim(before(before(text, '\n'), '#')).ends_with('?')) return std::nullopt;
    return 1;  // The parser will report it.
  }
}

/// With line feeds, a final one, and without what IPython ignores: the indentation of the first line, and prompts.
/// `%time` runs the rest of its line as it stands.
std::string normalised(std::string_view written) {
  const std::string cell = replace_all(replace_all(written, "\r\n", "\n"), "\r", "\n");
  const std::vector<std::string_view> lines = split(cell, '\n');
  const auto first = std::ranges::find_if(lines, [](std::string_view line) { return !trim(line).empty(); });
  const std::string_view margin = first == lines.end() ? "" : indentation_of(*first);
  std::string text;
  const bool has_prompts = first != lines.end() && trim(*first).starts_with(">>>");
  for (std::string_view line : lines) {
    if (line.starts_with(margin)) line.remove_prefix(margin.size());
    if (has_prompts && (line.starts_with(">>>") || line.starts_with("...")))
      line = line.substr(std::min<size_t>(4, line.size()));
    const std::string_view indentation = indentation_of(line);
    line.remove_prefix(indentation.size());
    if (line.starts_with("%time ") && !contains(line, " --")) line = trim(line.substr(line.find(' ')));
    text.append(indentation).append(line) += '\n';
  }
  return text;
}

void append_cell(NotebookCode& code, uint32_t number, std::string_view written) {
  std::string padded = normalised(written);
  const size_t size = padded.size();
  std::string_view rest = std::string_view(padded.append(Parser::padding, '\0')).substr(0, size);
  const bool is_one_magic = is_bare_magic(trim(rest));
  uint32_t line_number = 0;
  const auto replace_line = [&](std::string_view replacement) {
    const std::string_view line = before(rest, '\n');
    rest.remove_prefix(line.size() + 1);
    code.source.append(replacement) += '\n';
    code.lines.push_back({number, ++line_number});
    return line;
  };

  while (!rest.empty()) {
    const std::string_view line = before(rest, '\n');
    if (const auto count = is_one_magic && !trim(line).empty() ? std::nullopt : python_lines(rest)) {
      // This is how a magic or a shell line is spelt in Python.
      if (trim(line).starts_with("get_ipython().")) code.commands.emplace_back(trim(line));
      for (size_t kept = 0; kept < *count && !rest.empty(); ++kept) replace_line(before(rest, '\n'));
      continue;
    }
    // An indented command may be all that its block holds.
    const std::string margin(indentation_of(line));
    std::string command(trim(replace_line(margin.empty() ? "" : margin + "pass")));
    while (!rest.empty() && (command.ends_with('\\') || starts_foreign_cell(command))) {
      (command += '\n') += replace_line("");
    }
    code.commands.push_back(is_one_magic ? '%' + command : std::move(command));
  }
}

std::optional<std::string> cell_source(const Json& source) {
  if (source.is_string()) return std::string(text_of(source));
  if (!source.is_array()) return std::nullopt;
  std::string text;
  for (const Json& line : source) {
    if (!line.is_string()) return std::nullopt;
    text += text_of(line);
  }
  return text;
}

std::string_view kernel_language(const Json& metadata) {
  const std::string_view language = text_of(member(member(metadata, "kernelspec"), "language"));
  return language.empty() ? text_of(member(member(metadata, "language_info"), "name")) : language;
}

}  // namespace

CellLine NotebookCode::locate(uint32_t number) const {
  return lines.empty() ? CellLine{} : lines[std::clamp<size_t>(number, 1, lines.size()) - 1];
}

Result<NotebookCode> notebook_code(std::string_view json) {
  const Json notebook = Json::parse(json, nullptr, false);
  if (notebook.is_discarded()) return fail("not a Jupyter notebook: it is not valid JSON");
  if (notebook.contains("worksheets")) return fail("the notebook's format is older than 4; save it again in Jupyter");
  const Json& cells = member(notebook, "cells");
  if (!cells.is_array()) return fail("not a Jupyter notebook: it has no list of cells");
  const std::string_view language = kernel_language(member(notebook, "metadata"));
  if (!language.empty() && !contains(to_lower(language), "python")) {
    return fail("the notebook's language is " + std::string(before(language, '\n')) + ", not Python");
  }

  NotebookCode code;
  uint32_t number = 0;
  for (const Json& cell : cells) {
    ++number;
    if (text_of(member(cell, "cell_type")) != "code") continue;
    const std::optional<std::string> source = cell_source(member(cell, "source"));
    if (!source) return fail("cell " + std::to_string(number) + " of the notebook has no source text");
    append_cell(code, number, *source);
  }
  return code;
}

}  // namespace kilter::syntax
