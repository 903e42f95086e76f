#include "checks/accelerators/verify.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "checks/accelerators/framework.h"
#include "checks/answers.h"
#include "checks/ownership.h"
#include "findings/merge.h"
#include "machine/description.h"
#include "support/embedded.h"
#include "support/subprocess.h"
#include "support/text.h"

namespace kilter {
namespace {

/// What the lines of data/verify.py say.
struct Progress {
  std::string step = "starting Python";
  std::vector<std::string> devices;
  bool used_accelerator = false;
};

Progress read_progress(std::string_view output) {
  constexpr std::string_view marker = "kilter-verify ";
  Progress progress;
  for (std::string_view line : split(output, '\n')) {
    if (!line.starts_with(marker)) continue;
    line.remove_prefix(marker.size());
    const std::string_view kind = before(line, ' ');
    const std::string text(trim(line.substr(kind.size())));
    if (kind == "step") {
      progress.step = text;
    } else {
      progress.devices.push_back(text);
      progress.used_accelerator |= kind == "accelerator";
    }
  }
  return progress;
}

Launch launch_of(const Subject& subject, const std::string& module) {
  Launch launch{{subject.environment.python.executable, "-c", std::string(embedded_file("verify.py")), module},
                subject.machine.variables};
  // The frameworks would otherwise ask a cloud's metadata server, and take all the memory of a GPU that may be shared.
  launch.variables["TPU_SKIP_MDS_QUERY"] = "1";
  launch.variables["NO_GCE_CHECK"] = "true";
  launch.variables.emplace("XLA_PYTHON_CLIENT_PREALLOCATE", "false");
  launch.variables.emplace("TF_FORCE_GPU_ALLOW_GROWTH", "true");
  return launch;
}

std::string package_file(const Subject& subject, std::string_view module) {
  return find_in_search_path(subject, std::string(module) + "/__init__.py");
}

std::string describe_end(const ChildResult& child, std::chrono::seconds time_limit) {
  switch (child.end) {
    case ChildResult::End::timed_out: return fmt::format("was stopped after {} s", time_limit.count());
    case ChildResult::End::signalled: return fmt::format("crashed ({})", strsignal(child.code));
    case ChildResult::End::exited: break;
  }
  return "failed";
}

Finding runtime_failure(const Subject& subject, const std::string& module, std::string_view what,
                        std::string_view errors) {
  constexpr size_t lines_shown = 4;
  constexpr size_t longest_line = 400;
  const Distribution* owner = owner_of(subject.environment, package_file(subject, module));
  Finding finding{.code = Code::runtime_failure,
                  .title = fmt::format("{} {}", owner != nullptr ? owner->label() : module, what),
                  .affects = {"import " + module}};
  add_packages(finding, {owner});
  std::vector<std::string_view> lines = split(errors, '\n');
  std::erase_if(lines, [](std::string_view line) { return trim(line, " ^~\r").empty(); });
  for (const std::string_view line : std::span(lines).last(std::min(lines.size(), lines_shown))) {
    finding.evidence.push_back(
        {finding.evidence.empty() ? "it says" : "", std::string(trim(line).substr(0, longest_line))});
  }
  if (subject.machine.has_tpu()) {
    finding.advice.push_back(
        {"It ran without the metadata server, so it may need TPU_ACCELERATOR_TYPE and TPU_WORKER_HOSTNAMES."});
  }
  return finding;
}

std::vector<Finding> findings_of(Answered answered) {
  Report report;
  Answerer::add_to(report, std::move(answered));
  return std::move(report.findings);
}

/// Whether the prediction, or the user, already has it on the CPU.
bool is_meant_for_cpu(const Subject& subject, const std::string& module, std::span<const Finding> predicted) {
  const Machine& machine = subject.machine;
  const auto says_so = [](const Finding& finding) { return finding.code == Code::cpu_only_build; };
  const bool has_own_device = module == "torch_xla" ? machine.has_tpu() : machine.has_gpu();
  const bool reaches_tpu = machine.has_tpu() && (module == "jax" || module == "tensorflow");
  return (!has_own_device && !reaches_tpu) || std::ranges::any_of(predicted, says_so) ||
         (module == "jax" && machine.variable("JAX_PLATFORMS") == "cpu");
}

class Verifier {
 public:
  Verifier(const Inquiry& inquiry, std::chrono::seconds time_limit)
      : subject_(inquiry.subject), answerer_(inquiry, /*list_files=*/false), time_limit_(time_limit) {}

  Result<void> run(const std::string& module) {
    Answered answered = answerer_.answer_alone(Entry::of_code("import " + module));
    Trial trial{.module = module, .predicted = answered.answer.verdict};
    std::vector<Finding> findings = findings_of(std::move(answered));

    const auto start = std::chrono::steady_clock::now();
    const Result<ChildResult> child = run_child(launch_of(subject_, module), time_limit_);
    if (!child) return tl::unexpected(child.error());
    trial.elapsed = std::chrono::ceil<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start);
    compare(*child, trial, findings);

    result_.report.answers.push_back({"import " + module, trial.works ? Verdict::ok : Verdict::error});
    for (Finding& finding : findings) result_.report.findings.push_back(std::move(finding));
    result_.trials.push_back(std::move(trial));
    return {};
  }

  Verification finish() && {
    Report& report = result_.report;
    for (Finding& finding : report.findings) {
      if (finding.code == Code::cpu_only_build && used_accelerator_) finding.severity = Severity::note;
    }
    report.findings = merge_findings(std::move(report.findings));
    answerer_.count_into(report);
    return std::move(result_);
  }

 private:
  void compare(const ChildResult& child, Trial& trial, std::vector<Finding>& findings) {
    const Progress progress = read_progress(child.output);
    const bool finished = child.succeeded() && progress.step == "exiting";
    const bool fell_back =
        finished && !progress.used_accelerator && !is_meant_for_cpu(subject_, trial.module, findings);
    used_accelerator_ |= progress.used_accelerator;
    trial.devices = progress.devices;
    trial.works = finished && !fell_back;
    for (Finding& finding : findings) {
      if (finding.severity != Severity::error) continue;
      // That a CPU build runs on the CPU is what was predicted.
      if (finding.code == Code::cpu_only_build && !progress.used_accelerator) {
        trial.predicted = Verdict::ok;
      } else if (trial.works) {
        finding.severity = Severity::warning;
        finding.evidence.push_back({"but", "a small operation really worked"});
      }
    }
    const bool is_explained = trial.predicted == Verdict::error && child.end == ChildResult::End::exited;
    if (trial.works || is_explained) return;
    const std::string what = fell_back ? "used no accelerator on " + summarize_machine(subject_.machine)
                                       : describe_end(child, time_limit_) + " while " + progress.step;
    Finding& failure = findings.emplace_back(runtime_failure(subject_, trial.module, what, child.errors));
    if (child.end == ChildResult::End::timed_out) failure.advice.push_back({"If it is only slow, raise --time-limit."});
  }

  const Subject& subject_;
  Answerer answerer_;
  std::chrono::seconds time_limit_;
  Verification result_;
  bool used_accelerator_ = false;
};

}  // namespace

Result<Verification> verify(const Inquiry& inquiry, std::vector<std::string> modules, std::chrono::seconds time_limit) {
  std::vector<std::string> known(framework_modules().begin(), framework_modules().end());
  known.emplace_back("torch_xla");
  const auto is_absent = [&](const std::string& module) { return package_file(inquiry.subject, module).empty(); };
  for (std::string& module : modules) {
    module = replace_all(to_lower(module), "-", "_");
    if (std::ranges::count(known, module) == 0) return fail("'" + module + "' is not one of " + join(known, ", "));
    if (is_absent(module)) return fail(module + " is not installed");
  }
  if (modules.empty()) std::ranges::remove_copy_if(known, std::back_inserter(modules), is_absent);
  if (modules.empty()) return fail("none of " + join(known, ", ") + " is installed");

  Verifier verifier(inquiry, time_limit);
  for (const std::string& module : modules) {
    if (const Result<void> ran = verifier.run(module); !ran) return tl::unexpected(ran.error());
  }
  return std::move(verifier).finish();
}

}  // namespace kilter
