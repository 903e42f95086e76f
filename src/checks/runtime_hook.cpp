#include "checks/runtime_hook.h"

#include "files/path.h"
#include "runtime/frameworks.h"
#include "runtime/selection.h"
#include "runtime/state.h"
#include "support/text.h"

namespace kilter {
namespace {

std::string runtime_command(const Subject& subject, const std::string& arguments) {
  return "kilter runtime " + arguments + " --python " + shell_quote(subject.environment.python.executable);
}

/// What made the entry, to be done again.
std::string renewal(const HookState& state, const Assignment& stale) {
  std::string arguments = stale.shared ? "add --shared" : "add";
  for (const Assignment& one : state.assignments) {
    if (&one == &stale || (stale.shared && one.library == stale.library)) arguments += " " + shell_quote(one.module);
  }
  return arguments;
}

}  // namespace

std::vector<Finding> check_runtime_hook(const Subject& subject) {
  const Result<HookState> state = active_hook_state(subject.tree, subject.environment);
  if (!state) {
    return {{.severity = Severity::warning,
             .code = Code::tpu_runtime,
             .title = "the hook of `kilter runtime` cannot read its state",
             .evidence = {{"because", state.error().message}},
             .advice = {{{}, runtime_command(subject, "remove")}},
             .cause = std::string(hook_name)}};
  }
  if (state->assignments.empty()) return {};
  std::vector<Finding> findings;
  for (const RuntimeSelection& one :
       select_runtimes(subject.tree, subject.machine, subject.environment, subject.libraries)) {
    if (one.stale.empty()) continue;
    findings.push_back({.severity = Severity::warning,
                        .code = Code::tpu_runtime,
                        .title = "the TPU runtime that was added for " + one.framework->label() + " is stale",
                        .packages = {one.framework->name},
                        .evidence = {{"because", one.stale}},
                        .advice = {{{}, runtime_command(subject, renewal(*state, *state->find(one.module)))}},
                        .cause = "stale " + one.framework->name});
  }
  return findings;
}

std::optional<Finding> diagnose_hook_refusal(const Subject& subject, std::string_view file, std::string_view message) {
  if (base_name(parent_path(file)) != hook_name || !contains(message, "--shared")) return std::nullopt;
  Finding finding{.code = Code::tpu_runtime};
  std::vector<std::string> labels;
  for (const TpuFramework& framework : tpu_frameworks()) {
    const Distribution* installed = subject.environment.find_distribution(framework.distribution);
    if (!contains(message, framework.module)) continue;
    finding.packages.emplace_back(framework.distribution);
    labels.push_back(installed != nullptr ? installed->label() : std::string(framework.module));
  }
  finding.title = join(labels, " and ") + " are imported in one process, and have different TPU runtimes";
  finding.cause = join(finding.packages, " ");
  finding.advice = {
      {"Use a process for each, or give them one runtime:", runtime_command(subject, "add --shared " + finding.cause)}};
  return finding;
}

}  // namespace kilter
