#include "checks/variable_advice.h"

#include <fmt/core.h>

#include "files/path.h"
#include "support/text.h"

namespace kilter {
namespace {

/// Takes what leads to the file at `path` out of a variable whose elements are files or their folders.
Advice removal_advice(const Machine& machine, const std::string& variable, std::string_view path) {
  const std::string value =
      replace_all(machine.variable(variable).value_or(""), variable == "LD_PRELOAD" ? " " : ";", ":");
  std::vector<std::string> kept;
  for (const std::string_view element : split(value, ':')) {
    const std::string place = normal_path(join_path(machine.working_directory, element));
    if (place != path && place != parent_path(path) && element != base_name(path)) kept.emplace_back(element);
  }
  const std::string rest = join(kept, ":");
  return {fmt::format("Take the wrong copy out of {}:", variable),
          rest.empty() ? "unset " + variable : "export " + variable + "=" + shell_quote(rest),
          {{variable, rest}}};
}

}  // namespace

Advice prepend_advice(const Machine& machine, std::string text, const std::string& variable, std::string_view element) {
  const std::string_view old = machine.variable(variable).value_or("");
  return {std::move(text),
          fmt::format("export {0}={1}${{{0}:+:${0}}}", variable, shell_quote(element)),
          {{variable, fmt::format("{}{}{}", element, old.empty() ? "" : ":", old)}}};
}

Advice search_advice(const Machine& machine, std::string_view folders) {
  return prepend_advice(machine, "Tell the system where to look, before Python starts:", "LD_LIBRARY_PATH", folders);
}

std::string variable_behind(const Candidate& file) {
  if (file.rule == FoundBy::library_path) return "LD_LIBRARY_PATH";
  return file.rule == FoundBy::preload ? "LD_PRELOAD" : "";
}

Advice preference_advice(const Machine& machine, const Candidate& winner, std::string_view working) {
  const std::string variable = variable_behind(winner);
  return variable.empty() ? prepend_advice(machine, "Load the copy that works first:", "LD_PRELOAD", working)
                          : removal_advice(machine, variable, winner.path);
}

}  // namespace kilter
