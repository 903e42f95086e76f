#include "checks/accelerators/judge.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "checks/accelerators/cpu_features.h"
#include "checks/accelerators/cuda_build.h"
#include "checks/accelerators/driver.h"
#include "checks/accelerators/first_use.h"
#include "checks/accelerators/jax.h"
#include "checks/accelerators/toolchain.h"
#include "checks/accelerators/tpu.h"
#include "checks/ownership.h"
#include "environment/advice.h"
#include "files/path.h"
#include "machine/description.h"
#include "support/text.h"

namespace kilter {
namespace {

void absorb(Judgement& into, Judgement from) {
  for (Finding& finding : from.findings) into.findings.push_back(std::move(finding));
  for (std::string& reason : from.undecided) into.undecided.push_back(std::move(reason));
}

void soften(Judgement& judgement) {
  for (Finding& finding : judgement.findings) finding.severity = std::max(finding.severity, Severity::warning);
}

bool may_import(const imports::Process& process, std::string_view module) {
  return std::ranges::count(process.top_level_modules(), module) != 0;
}

/// The line of the user's code that names the module in an import statement.
std::optional<Step> importing_line(const Entry& entry, std::string_view module) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  std::string_view code = entry.code;
  if (code.starts_with(byte_order_mark)) code.remove_prefix(byte_order_mark.size());
  uint32_t number = 0;
  for (const std::string_view line : split(code, '\n')) {
    ++number;
    for (const std::string_view statement : split(before(line, '#'), ';')) {
      const std::string spaced = replace_all(trim(statement), ",", " ");
      std::vector<std::string_view> words = split(spaced, ' ');
      if (words.front() == "from") words.resize(2);
      if (words.front() != "import" && words.front() != "from") continue;
      if (std::ranges::any_of(words, [&](std::string_view word) { return before(word, '.') == module; })) {
        return Step{entry.label, number, std::string(line)};
      }
    }
  }
  return std::nullopt;
}

/// Adds the user's line, and makes warnings of what may never be imported.
Judgement attribute(const Entry& entry, const imports::Process& process, std::string_view module, Judgement judgement) {
  const std::optional<Step> line = entry.notebook ? std::nullopt : importing_line(entry, module);
  for (Finding& finding : judgement.findings) {
    if (line) finding.chain.insert(finding.chain.begin(), *line);
  }
  if (!process.certainly_imported(module)) soften(judgement);
  return judgement;
}

Judgement judge_cpu(const Subject& subject, const Entry& entry, const imports::Process& process) {
  std::optional<Finding> refusal = check_cpu_features(subject, process.link_map());
  if (!refusal) return {};
  const std::string package = top_level_path(subject.environment, refusal->chain.front().file);
  return attribute(entry, process, base_name(package), {{std::move(*refusal)}});
}

bool has_unusable_gpus(const Machine& machine) { return !machine.described.gpu && !machine.unusable_gpus.empty(); }

/// Whether the code itself hides every GPU. What it inherits is already part of the machine, or overridden by a flag.
bool hides_gpus(const Machine& machine, const imports::Process& process) {
  constexpr std::string_view name = "CUDA_VISIBLE_DEVICES";
  const std::optional<std::string_view> list = process.variable(name);
  return process.may_have_variable(name) && list && list != machine.variable(name) &&
         (list->empty() || list->starts_with('-'));
}

/// The question's code, and that of the modules which it imports from outside the environment.
std::string users_code(const Subject& subject, const Entry& entry, const imports::Process& process) {
  std::string code = entry.code;
  for (const std::string_view file : process.module_files()) {
    if (top_level_path(subject.environment, file).empty()) code += '\n' + subject.tree.read(file).value_or("");
  }
  return code;
}

bool is_kept_on_cpu(const Subject& subject, const Entry& entry, const imports::Process& process,
                    std::string_view module) {
  // torch_xla sets it so itself when it finds no libtpu, which is the very fault.
  if (module == "torch_xla") {
    constexpr std::string_view name = "PJRT_DEVICE";
    return process.variable(name) == "CPU" &&
           (subject.machine.variable(name) || contains(users_code(subject, entry, process), name));
  }
  if (module != "jax") return false;
  const auto configures_cpu = [](std::string_view line) {
    return contains(line, "jax_platform") && (contains(line, "\"cpu\"") || contains(line, "'cpu'"));
  };
  return process.variable("JAX_PLATFORMS") == "cpu" || process.variable("JAX_PLATFORM_NAME") == "cpu" ||
         std::ranges::any_of(split(users_code(subject, entry, process), '\n'), configures_cpu);
}

Finding cpu_only_build(const Subject& subject, const Framework& framework) {
  const Machine& machine = subject.machine;
  const std::string device = machine.has_gpu() ? "GPU: " + summarize_gpus(machine) : "TPU: " + machine.tpu;
  Finding finding = framework.begin(
      Code::cpu_only_build,
      fmt::format("{} is a {} build, and cannot use the {}", framework.label(), variant_name(framework), device));
  std::string wanted = framework.gpu_requirement;
  if (!machine.has_gpu()) wanted = framework.module == "torch" ? "torch_xla[tpu]" : "tensorflow-tpu";
  if (wanted.empty() || framework.distribution->is_from_conda()) {
    finding.advice.push_back({fmt::format("Install a build of {} for this accelerator.", framework.module)});
    return finding;
  }
  std::string command = install_command(subject.environment, std::array{wanted});
  // These variants are other distributions with the same files.
  const bool is_rival = framework.module == "onnxruntime" || framework.module == "tensorflow";
  if (is_rival && before(wanted, '[') != framework.distribution->name) {
    command = uninstall_command(subject.environment, std::array{framework.distribution->name}) + " && " + command;
  }
  finding.advice.push_back({{}, std::move(command)});
  return finding;
}

/// Those of a framework are judged with it. NVIDIA's have kernels that no section shows.
bool is_judged_elsewhere(const Subject& subject, std::string_view path) {
  const std::string top = top_level_path(subject.environment, path);
  const std::string_view name = before(base_name(top), '.');
  return name.empty() || name == "nvidia" || name == "cusparselt" || name.starts_with("jax_") || name == "jaxlib" ||
         name == "cupy_backends" || name == "cupyx" || std::ranges::count(framework_modules(), name) != 0;
}

bool is_other_gpu_library(const Subject& subject, std::string_view path) {
  return !is_judged_elsewhere(subject, path) && has_gpu_code(subject, path) &&
         owner_of(subject.environment, path) != nullptr;
}

}  // namespace

const std::vector<RuntimeSelection>& MachineJudge::runtimes() {
  if (!runtimes_)
    runtimes_ = select_runtimes(subject_.tree, subject_.machine, subject_.environment, subject_.libraries);
  return *runtimes_;
}

const RuntimeSelection* MachineJudge::runtime_of(std::string_view module) {
  const auto found = std::ranges::find(runtimes(), module, &RuntimeSelection::module);
  return found != runtimes().end() ? &*found : nullptr;
}

bool MachineJudge::is_judged_for(const Asked& asked, std::string_view module) const {
  if (is_whole_ && asked.entry.code != "import " + std::string(module)) return false;
  return !is_kept_on_cpu(subject_, asked.entry, asked.process, module);
}

bool MachineJudge::is_accelerated(const Framework& framework) {
  if (subject_.machine.has_gpu() && framework.variant == Variant::cuda) return true;
  if (!subject_.machine.has_tpu()) return false;
  if (framework.module == "torch") {
    return runtime_of("torch_xla") != nullptr || subject_.environment.find_distribution("torch-tpu") != nullptr;
  }
  const RuntimeSelection* runtime = runtime_of(framework.module);
  return runtime != nullptr && (framework.module != "jax" || !runtime->path.empty());
}

/// A CPU build beside another framework is often meant, as when torch or TensorFlow only feeds data to JAX.
Severity MachineJudge::weigh_cpu_build(const Asked& asked, const Framework& framework) {
  const auto is_installed_and_accelerated = [&](std::string_view module) {
    const std::optional<Framework> other = find_framework(subject_, module);
    return other && is_accelerated(*other);
  };
  if (std::ranges::none_of(framework_modules(), is_installed_and_accelerated)) return Severity::error;
  if (is_whole_ ||
      std::ranges::any_of(asked.frameworks, [&](const Framework& other) { return is_accelerated(other); })) {
    return Severity::note;
  }
  return framework.is_major || importing_line(asked.entry, framework.module) ? Severity::error : Severity::note;
}

Judgement MachineJudge::judge_unused_accelerator(const Asked& asked, const Framework& framework) {
  Judgement judgement;
  // The others have no build for a TPU.
  if (!subject_.machine.has_gpu() && !framework.is_major) return judgement;
  const RuntimeSelection* runtime = subject_.machine.has_gpu() ? nullptr : runtime_of(framework.module);
  judgement.add(runtime != nullptr ? judge_tpu_runtime(subject_, *runtime, runtimes())
                                   : cpu_only_build(subject_, framework));
  for (Finding& finding : judgement.findings) finding.severity = weigh_cpu_build(asked, framework);
  return judgement;
}

Judgement MachineJudge::judge_framework(const Asked& asked, const Framework& framework) {
  const Machine& machine = subject_.machine;
  if (framework.variant == Variant::rocm || framework.variant == Variant::xpu) {
    return {.undecided = {fmt::format("{} is a {} build, whose GPU code kilter does not read", framework.label(),
                                      variant_name(framework))}};
  }
  if (!machine.has_accelerator()) {
    const bool misses_gpu = has_unusable_gpus(machine) && framework.variant == Variant::cuda;
    return misses_gpu ? judge_unusable_gpus(subject_, framework) : Judgement();
  }
  if (!is_accelerated(framework)) return judge_unused_accelerator(asked, framework);
  Judgement judgement;
  if (machine.has_gpu() && framework.variant == Variant::cuda) {
    judgement = judge_cuda_build(subject_, framework, asked.process.link_map());
  }
  if (const RuntimeSelection* runtime = machine.has_tpu() ? runtime_of(framework.module) : nullptr) {
    judgement.add(find_bad_release(framework, "tpu", framework.module, runtime->framework->version));
    judgement.add(judge_tpu_runtime(subject_, *runtime, runtimes()));
  }
  return judgement;
}

void MachineJudge::judge_tpu(const Asked& asked, Judgement& judgement) {
  const RuntimeSelection* runtime = runtime_of("torch_xla");
  if (runtime == nullptr || !is_judged_for(asked, runtime->module)) return;
  if (!may_import(asked.process, runtime->module)) return;
  Judgement own;
  own.add(judge_tpu_runtime(subject_, *runtime, runtimes()));
  absorb(judgement, attribute(asked.entry, asked.process, runtime->module, std::move(own)));
}

/// A package that has GPU code mostly works without it too, so these are warnings, and only if none of it runs.
void MachineJudge::judge_other_libraries(const Asked& asked, Judgement& judgement) {
  std::vector<Finding> findings;
  std::set<std::string> working;
  for (const std::string_view path : asked.process.link_map().paths()) {
    auto known = libraries_.find(path);
    if (known != libraries_.end() && is_whole_) continue;
    if (known == libraries_.end()) {
      known = libraries_.emplace(path, std::nullopt).first;
      if (path != asked.entry.library && is_other_gpu_library(subject_, path))
        known->second = judge_library(subject_, known->first);
    }
    const std::optional<Judgement>& own = known->second;
    if (!own) continue;
    if (own->findings.empty()) working.insert(owner_of(subject_.environment, path)->name);
    findings.insert(findings.end(), own->findings.begin(), own->findings.end());
  }
  for (Finding& finding : findings) {
    finding.severity = Severity::warning;
    if (!working.contains(finding.packages.front())) judgement.add(std::move(finding));
  }
}

Judgement MachineJudge::judge(const Entry& entry, const imports::Process& process) {
  const Machine& machine = subject_.machine;
  Judgement judgement = judge_cpu(subject_, entry, process);
  const bool has_device = machine.has_accelerator() || has_unusable_gpus(machine) || !machine.other_gpu_vendor.empty();
  if (judgement.has_error() || !has_device || (!machine.has_tpu() && hides_gpus(machine, process))) return judgement;

  Asked asked{entry, process, {}};
  for (const std::string_view module : framework_modules()) {
    if ((is_whole_ && !is_judged_for(asked, module)) || !may_import(process, module)) continue;
    // Unless the code imports it by name, whoever does may prepare for it in ways that are not seen.
    const std::string code = !is_whole_ && importing_line(entry, module) ? users_code(subject_, entry, process) : "";
    if (auto framework = find_framework(subject_, module, {code})) asked.frameworks.push_back(std::move(*framework));
  }
  for (const Framework& framework : asked.frameworks) {
    if (!is_judged_for(asked, framework.module)) continue;
    absorb(judgement, attribute(entry, process, framework.module, judge_framework(asked, framework)));
  }
  if (machine.has_tpu()) judge_tpu(asked, judgement);
  if (!machine.has_gpu()) return judgement;
  if (!entry.library.empty()) absorb(judgement, judge_library(subject_, entry.library));
  if (!entry.library.empty() && asked.frameworks.empty() && has_gpu_code(subject_, entry.library)) {
    const std::string label(base_name(entry.library));
    judgement.add(judge_driver_library(subject_, label, process.link_map(), entry.library));
  }
  judge_other_libraries(asked, judgement);
  if (!is_whole_ && (contains(entry.code, "torch.compile") || importing_line(entry, "triton")))
    judgement.add(check_triton(subject_));
  return judgement;
}

std::vector<Finding> MachineJudge::judge_installed() {
  Judgement judgement{check_jax_plugins(subject_)};
  if (subject_.machine.has_gpu()) {
    absorb(judgement, {check_overwritten_cuda(subject_, nullptr)});
    judgement.add(check_triton(subject_));
  }
  return std::move(judgement.findings);
}

}  // namespace kilter
