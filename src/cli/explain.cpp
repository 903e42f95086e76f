#include <fmt/format.h>

#include <memory>

#include "cli/command.h"
#include "findings/codes.h"

namespace kilter {
namespace {

constexpr std::string_view examples = R"(Examples:
  kilter explain             list the codes
  kilter explain numpy-abi   its meaning, its typical causes and what to do)";

Outcome list_codes() {
  std::string text;
  for (const Code code : all_codes()) text += fmt::format("{:<20} {}\n", name_of(code), explain(code).summary);
  return {text};
}

Result<Outcome> explain_codes(const std::vector<std::string>& names) {
  std::string text;
  for (const std::string& name : names) {
    const Result<Code> code = parse_code(name);
    if (!code) return tl::unexpected(code.error());
    const auto [summary, details] = explain(*code);
    text += fmt::format("{}{}: {}\n\n{}\n", text.empty() ? "" : "\n", name, summary, details);
  }
  return Outcome{text};
}

}  // namespace

Command explain_command() {
  const auto names = std::make_shared<std::vector<std::string>>();
  return {
      .name = "explain",
      .summary = "Say what a finding's code means",
      .examples = examples,
      .options = {list_option("CODE", "", "The name in brackets in a finding", *names)},
      .run = [names](Host&) { return names->empty() ? list_codes() : explain_codes(*names); },
  };
}

}  // namespace kilter
