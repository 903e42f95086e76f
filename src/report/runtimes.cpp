#include "report/runtimes.h"

#include <fmt/format.h>

#include <algorithm>

#include "report/display.h"
#include "report/json_document.h"

namespace kilter {
namespace {

std::string describe(const RuntimeSelection& selection, const Assignment* assigned, const Display& display) {
  std::string text = printable(selection.framework->label()) + '\n';
  const auto row = [&](std::string_view label, std::string_view value) {
    text += fmt::format("  {:<9} {}\n", label, display.prose(value));
  };
  row("pins", selection.pin ? selection.pin->text() : "nothing");
  row("opens", selection.path.empty() ? "no libtpu" : selection.path);
  if (!selection.path.empty()) row("found by", describe(selection.rule));
  if (!selection.release.empty()) {
    const bool differs = selection.pin && selection.fit != RuntimeFit::pinned;
    row("release", selection.release + (differs ? ", which is not what it pins" : ""));
  }
  if (assigned != nullptr && assigned->shared && selection.fit == RuntimeFit::chosen && !selection.release.empty()) {
    row("shared", "no release meets every pin, so this is the older; try it on a TPU before relying on it");
  }
  if (assigned != nullptr && selection.rule == RuntimeRule::variable) row("hook", "yields to that variable");
  if (!selection.stale.empty()) row("stale", selection.stale);
  return text;
}

}  // namespace

std::string render_runtimes_text(std::span<const RuntimeSelection> selections, const HookState& state,
                                 const Presentation& presentation) {
  const Environment& environment = presentation.environment;
  const Display display(environment, presentation.machine, Audience::user);
  std::string text = fmt::format("{} (from {}) has {}\n", display.path(environment.python.prefix),
                                 display.prose(environment.chosen_by),
                                 state.assignments.empty() ? "no runtime hook" : "the runtime hook");
  for (const RuntimeSelection& one : selections) text += '\n' + describe(one, state.find(one.module), display);
  if (selections.empty()) text += "\nNone of jax, torch-xla and tensorflow-tpu is installed.\n";
  for (const Assignment& one : state.assignments) {
    if (std::ranges::count(selections, one.module, &RuntimeSelection::module) != 0) continue;
    text += fmt::format("\n{0} is no longer installed; `kilter runtime remove {0}` frees its runtime.\n",
                        printable(one.module));
  }
  return text;
}

std::string render_runtimes_json(std::span<const RuntimeSelection> selections, const HookState& state,
                                 const Presentation& presentation) {
  Json frameworks = Json::array();
  for (const RuntimeSelection& one : selections) {
    const Assignment* assigned = state.find(one.module);
    frameworks.push_back({{"name", one.framework->name},
                          {"version", one.framework->version},
                          {"pin", one.pin ? Json(one.pin->text()) : Json()},
                          {"library", text_or_null(one.path)},
                          {"rule", name_of(one.rule)},
                          {"release", text_or_null(one.release)},
                          {"shared", assigned != nullptr && assigned->shared},
                          {"stale", text_or_null(one.stale)}});
  }
  return json_document({{"environment", describe_environment(presentation.environment)},
                        {"hook", state.assignments.empty() ? Json() : Json(state.folder)},
                        {"frameworks", frameworks}});
}

}  // namespace kilter
