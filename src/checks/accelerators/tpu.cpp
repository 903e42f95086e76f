#include "checks/accelerators/tpu.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "checks/ownership.h"
#include "environment/advice.h"
#include "support/text.h"

namespace kilter {
namespace {

Advice advise(const Subject& subject, const RuntimeSelection& selection, std::span<const RuntimeSelection> all) {
  if (selection.rule == RuntimeRule::variable) return {{}, "unset TPU_LIBRARY_PATH", {{"TPU_LIBRARY_PATH", ""}}};
  const std::string pin = selection.pin ? selection.pin->text() : "libtpu";
  const auto differs = [&](const RuntimeSelection& other) { return other.pin && other.pin->text() != pin; };
  if (selection.stale.empty() && selection.rule != RuntimeRule::hook && std::ranges::none_of(all, differs)) {
    return {{}, install_command(subject.environment, std::array{pin})};
  }
  std::string command = "kilter runtime add --python " + shell_quote(subject.environment.python.executable);
  for (const RuntimeSelection& other : all) command += " " + other.framework->name;
  return {"Give each framework the release that it asks for:", command};
}

}  // namespace

std::optional<Finding> judge_tpu_runtime(const Subject& subject, const RuntimeSelection& selection,
                                         std::span<const RuntimeSelection> all) {
  const std::string label = selection.framework->label();
  Finding finding{.code = Code::tpu_runtime, .cause = selection.framework->name};
  const bool is_missing = selection.path.empty() || subject.tree.stat(selection.path).kind != FileKind::file;
  if (is_missing) {
    finding.title = label + " has no libtpu, so it cannot use the TPU";
  } else if (selection.fit == RuntimeFit::other_release && selection.stale.empty()) {
    finding.title = fmt::format("{} gets {}, which it was not made for", label, selection.release);
  } else {
    return std::nullopt;
  }
  // Neighbouring releases often work, and no file tells which do.
  if (!is_missing) finding.severity = Severity::warning;
  add_packages(finding, {selection.framework, selection.provider});
  if (selection.module == "jax") add_packages(finding, {subject.environment.find_distribution("jaxlib")});
  if (selection.pin) {
    finding.evidence.push_back({"it asks for", selection.pin->text()});
    finding.need = Need{Need::Kind::version, selection.pin->text(), {}, selection.framework->name, selection.pin->name};
  }
  if (!selection.path.empty()) {
    finding.evidence.push_back({is_missing ? "there is no" : "it opens",
                                fmt::format("{}, found by {}", selection.path, describe(selection.rule))});
  }
  if (!selection.stale.empty()) finding.evidence.push_back({"because", selection.stale});
  finding.advice.push_back(advise(subject, selection, all));
  return finding;
}

}  // namespace kilter
