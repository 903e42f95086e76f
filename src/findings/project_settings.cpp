#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include "files/path.h"
#include "findings/policy.h"
#include "support/text.h"

namespace kilter {
namespace {

using Rules = std::vector<IgnoreRule>;

Result<Rules> read_ignore_list(const toml::node& list) {
  const Error wrong_type{"tool.kilter.ignore must be a list of strings"};
  if (!list.is_array()) return tl::unexpected(wrong_type);
  Rules rules;
  for (const toml::node& entry : *list.as_array()) {
    if (!entry.is_string()) return tl::unexpected(wrong_type);
    Result<IgnoreRule> rule = parse_ignore_rule(entry.as_string()->get());
    if (!rule) return tl::unexpected(rule.error());
    rules.push_back(std::move(*rule));
  }
  return rules;
}

Result<Rules> read_settings(const toml::node& settings) {
  if (!settings.is_table()) return fail("tool.kilter must be a table");
  for (const auto& [key, value] : *settings.as_table()) {
    if (key != "ignore") return fail("tool.kilter has no setting '" + std::string(key.str()) + "'");
  }
  const toml::node* list = settings.as_table()->get("ignore");
  return list ? read_ignore_list(*list) : Rules();
}

/// Empty if the file has no settings for kilter.
std::optional<Result<Rules>> read_project_file(const Tree& tree, const std::string& path) {
  const Result<std::string> text = tree.read(path);
  // A file that is not addressed to kilter is not parsed, so a mistake in it cannot stop a check.
  if (!text || !contains(*text, "kilter")) return std::nullopt;
  const toml::parse_result document = toml::parse(*text);
  if (!document) {
    const toml::parse_error& error = document.error();
    return fail(path + ":" + std::to_string(error.source().begin.line) + ": " + std::string(error.description()));
  }
  const toml::node* settings = document["tool"]["kilter"].node();
  if (!settings) return std::nullopt;
  return read_settings(*settings).map_error([&](const Error& error) { return Error{path + ": " + error.message}; });
}

}  // namespace

Result<Rules> project_ignore_rules(const Tree& tree, std::string_view folder) {
  for (;; folder = parent_path(folder)) {
    if (auto rules = read_project_file(tree, join_path(folder, "pyproject.toml"))) return std::move(*rules);
    if (parent_path(folder) == folder) return Rules();
  }
}

}  // namespace kilter
