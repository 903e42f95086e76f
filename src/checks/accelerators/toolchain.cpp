#include "checks/accelerators/toolchain.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "checks/ownership.h"
#include "environment/advice.h"
#include "environment/programs.h"
#include "files/path.h"
#include "machine/hardware.h"
#include "support/embedded.h"
#include "support/text.h"

// XLA looks in one preferred root, then for programs on PATH, and then in its other roots
// (xla/tsl/platform/default/cuda_root_path.cc and xla/stream_executor/cuda/subprocess_compilation.cc).

namespace kilter {
namespace {

std::vector<std::string> path_folders(const Machine& machine) {
  std::vector<std::string> folders;
  for (const std::string_view folder : split(machine.variable("PATH").value_or(""), ':')) {
    folders.push_back(normal_path(join_path(machine.working_directory, folder)));
  }
  return folders;
}

std::string preferred_root(const Subject& subject, const Framework& framework) {
  if (framework.module != "jax") {
    constexpr std::string_view flag = "--xla_gpu_cuda_data_dir=";
    const std::string_view flags = subject.machine.variable("XLA_FLAGS").value_or("");
    const size_t found = flags.find(flag);
    return found == std::string_view::npos ? ""
                                           : std::string(trim(before(flags.substr(found + flag.size()), ' '), "\"'"));
  }
  const std::string source = subject.tree.read(framework.folder + "/_src/lib/__init__.py").value_or("");
  const std::string_view chosen = subject.machine.variable("CUDA_ROOT").value_or("");
  if (!chosen.empty() && contains(source, "CUDA_ROOT")) return std::string(chosen);
  const std::string root = contains(source, "cu13") ? find_in_search_path(subject, "nvidia/cu13") : "";
  return root.empty() ? find_in_search_path(subject, "nvidia/cuda_nvcc") : root;
}

std::vector<std::string> other_roots(const Subject& subject, const Framework& framework) {
  const std::string site(parent_path(framework.folder));
  return {std::string(subject.machine.variable("CUDA_HOME").value_or("")),
          "/usr/local/cuda",
          "/opt/cuda",
          site + (framework.toolkit.starts_with("13") ? "/nvidia/cu13" : "/nvidia/cuda_nvcc"),
          site + "/jaxlib/cuda",
          subject.environment.python.prefix};
}

/// A described system does not have this machine's toolkits.
bool is_there(const Subject& subject, std::string_view path) {
  const auto holds = [&](const PathEntry& entry) { return is_within(path, entry.path); };
  const Environment& environment = subject.environment;
  const bool is_own = std::ranges::any_of(environment.search_path, holds) ||
                      (environment.kind != EnvironmentKind::system && is_within(path, environment.python.prefix));
  return path.starts_with('/') && (is_own || !subject.machine.described.system);
}

void find_ptxas(const Subject& subject, std::span<const std::string> folders, Toolchain& toolchain) {
  for (const std::string& folder : folders) {
    const std::string path = folder + "/ptxas";
    if (!is_there(subject, path) || !is_program(subject.tree, path)) continue;
    // From the banner: "Cuda compilation tools, release 12.6, V12.6.77".
    const std::string release = number_in_library(subject, path, "Cuda compilation tools, release ");
    const std::string version = release.empty() ? "" : number_in_library(subject, path, "release " + release + ", V");
    // XLA passes over these. Older releases did not, so one of them is better than none.
    const bool is_shunned = !version.empty() && (std::is_lt(compare_dotted(version, "11.8")) || version == "12.3.103");
    if (is_shunned && !toolchain.ptxas.empty()) continue;
    toolchain.ptxas = path;
    toolchain.ptxas_version = version;
    if (!is_shunned) return;
  }
}

/// Why that ptxas does not compile for the GPU. Empty if it does, or may.
std::string objection(std::string_view version, int capability) {
  for (const auto& row : table_rows(embedded_file("hardware/architectures.tsv"))) {
    if (parse_integer(row.at(0)) != capability || version.empty()) continue;
    if (row.at(1) != "-" && std::is_lt(compare_dotted(version, row.at(1))))
      return fmt::format("came with CUDA {}", row.at(1));
    if (row.at(2) != "-" && std::is_gteq(compare_dotted(version, row.at(2))))
      return fmt::format("was dropped in CUDA {}", row.at(2));
  }
  return {};
}

Advice install_nvcc(const Subject& subject, const Framework& framework) {
  const std::string major(before(framework.toolkit, '.'));
  const std::string wheel =
      std::is_gteq(compare_dotted(major, "13")) ? "nvidia-cuda-nvcc" : "nvidia-cuda-nvcc-cu" + major;
  return {{}, install_command(subject.environment, std::array{wheel}, InstallMode::upgrade)};
}

std::optional<Finding> judge_ptxas(const Subject& subject, const Framework& framework, const Toolchain& toolchain) {
  const Machine& machine = subject.machine;
  const std::string& version = toolchain.ptxas_version;
  const auto is_refused = [&](const Gpu& gpu) { return !objection(version, gpu.capability).empty(); };
  const auto gpu = std::ranges::find_if(machine.gpus, is_refused);
  const bool outruns_driver = driver_runs(machine, version) == false;
  if (gpu == machine.gpus.end() && !outruns_driver) return std::nullopt;

  const std::string start = fmt::format("{} uses NVIDIA's compiler ptxas {}, which", framework.label(), version);
  Finding finding = framework.begin(Code::jit_toolchain, start + " is of a newer CUDA than the driver runs");
  const Distribution* owner = owner_of(subject.environment, toolchain.ptxas);
  add_packages(finding, {owner});
  finding.evidence.push_back({"it finds", toolchain.ptxas});
  if (gpu != machine.gpus.end()) {
    finding.title = fmt::format("{} does not support {}", start, gpu_label(*gpu));
    finding.evidence.push_back({sm_name(gpu->capability), objection(version, gpu->capability)});
    finding.need = Need{Need::Kind::gpu_arch, sm_name(gpu->capability), "ptxas", framework.distribution->name,
                        owner != nullptr ? owner->name : ""};
  }
  if (!std::ranges::all_of(machine.gpus, is_refused)) finding.severity = Severity::warning;
  finding.advice.push_back(install_nvcc(subject, framework));
  return finding;
}

bool has_python_header(const Subject& subject) {
  const PythonInstallation& python = subject.environment.python;
  const std::string folder = fmt::format("{}/include/python3.{}", python.base_prefix, python.minor_version);
  return std::ranges::any_of(std::array{"", "m", "t"}, [&](const char* suffix) {
    return subject.tree.stat(folder + suffix + "/Python.h").kind == FileKind::file;
  });
}

struct MissingTool {
  std::string_view lack;  // empty if nothing is missing
  const char* remedy = "";
};

/// What triton/runtime/build.py needs.
MissingTool find_missing_tool(const Subject& subject) {
  const Machine& machine = subject.machine;
  if (!machine.variable("CC")) {
    const bool has_gcc = find_on_path(subject.tree, machine, "gcc").has_value();
    if (!has_gcc && !find_on_path(subject.tree, machine, "clang")) {
      return {"C compiler", "Install gcc or clang, or name a compiler in CC."};
    }
    // Python falls back on /bin, and so finds gcc. That has no such fallback when it looks for ld.
    if (has_gcc && !machine.variable("PATH")) {
      return {"linker, since PATH is not set", "Set PATH to the folders of gcc and ld, such as /usr/bin."};
    }
  }
  if (has_python_header(subject)) return {};
  return {"Python.h", "Install Python's development files, such as python3-dev."};
}

}  // namespace

std::optional<Toolchain> find_toolchain(const Subject& subject, const Framework& framework) {
  if (framework.variant != Variant::cuda || (framework.module != "jax" && framework.module != "tensorflow")) {
    return std::nullopt;
  }
  std::vector<std::string> roots = other_roots(subject, framework);
  std::vector<std::string> folders = path_folders(subject.machine);
  std::erase(roots, "");
  for (const std::string& root : roots) folders.push_back(root + "/bin");
  if (const std::string preferred = preferred_root(subject, framework); !preferred.empty()) {
    roots.insert(roots.begin(), preferred);
    folders.insert(folders.begin(), preferred + "/bin");
  }
  Toolchain toolchain;
  find_ptxas(subject, folders, toolchain);
  for (const std::string& root : roots) {
    const std::string folder = root + "/nvvm/libdevice";
    if (!is_there(subject, folder) || subject.tree.stat(folder).kind != FileKind::directory) continue;
    if (subject.tree.kind(folder + "/libdevice.10.bc") == FileKind::file)
      toolchain.libdevice = folder + "/libdevice.10.bc";
    break;
  }
  return toolchain;
}

void judge_toolchain(const Subject& subject, const Framework& framework, const Toolchain& toolchain,
                     Judgement& judgement) {
  // JAX compiles every operation. TensorFlow has kernels for most, and can fall back on the driver's compiler.
  const bool is_essential = framework.module == "jax";
  std::optional<Finding> finding = judge_ptxas(subject, framework, toolchain);
  if (!finding && (toolchain.ptxas.empty() || toolchain.libdevice.empty())) {
    const char* missing = toolchain.ptxas.empty() ? "ptxas" : "libdevice";
    if (subject.machine.described.system) {
      if (is_essential) {
        judgement.undecided.push_back(
            fmt::format("{} needs {}, which the environment does not provide and the described system may",
                        framework.label(), missing));
      }
      return;
    }
    finding = framework.begin(Code::jit_toolchain,
                              fmt::format("{} finds no {} to compile kernels with", framework.label(), missing));
    finding->advice.push_back(install_nvcc(subject, framework));
    const bool falls_back =
        contains(subject.machine.variable("XLA_FLAGS").value_or(""), "fallback_to_driver_on_ptxas_not_found");
    if (!toolchain.ptxas.empty() || falls_back) finding->severity = Severity::warning;
  }
  if (finding && !is_essential) finding->severity = Severity::warning;
  judgement.add(std::move(finding));
}

std::optional<Finding> check_triton(const Subject& subject) {
  const Distribution* triton = subject.environment.find_distribution("triton");
  if (triton == nullptr || subject.machine.described.system) return std::nullopt;
  const auto [lack, remedy] = find_missing_tool(subject);
  if (lack.empty()) return std::nullopt;
  return Finding{.severity = Severity::warning,
                 .code = Code::jit_toolchain,
                 .title = fmt::format("{} finds no {}", triton->label(), lack),
                 .packages = {triton->name},
                 .evidence = {{"this fails", "when a Triton kernel or torch.compile first runs"}},
                 .advice = {{remedy}},
                 .cause = triton->name};
}

}  // namespace kilter
