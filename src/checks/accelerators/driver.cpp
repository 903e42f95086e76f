#include "checks/accelerators/driver.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "checks/variable_advice.h"
#include "files/path.h"
#include "machine/devices.h"
#include "machine/hardware.h"
#include "support/text.h"

namespace kilter {
namespace {

constexpr const char* soname = "libcuda.so.1";
/// Where Google Cloud, WSL and NixOS put it, without always telling the loader.
constexpr std::array<std::string_view, 3> driver_folders{"/usr/local/nvidia/lib64", "/usr/lib/wsl/lib",
                                                         "/run/opengl-driver/lib"};

struct Fault {
  Code code;
  /// Follows "a copy of the driver's library that".
  std::string what;
  const char* remedy;
  Severity severity = Severity::error;
};

/// Forward compatibility is for data-centre GPUs only.
bool is_for_consumers(const Gpu& gpu) { return contains(gpu.name, "GeForce") || contains(gpu.name, "TITAN"); }

std::optional<Fault> find_mismatch(const Subject& subject, const std::string& file) {
  const std::string& kernel = subject.machine.driver_version;
  const std::string_view version = version_of_driver_library(file);
  if (version.empty() || kernel.empty() || std::is_eq(compare_dotted(version, kernel))) return std::nullopt;
  Fault fault{Code::build_mismatch, fmt::format("is of driver {}, while the kernel runs {}", version, kernel),
              "If the driver was updated, restart the machine. Otherwise remove that copy."};
  if (std::ranges::all_of(subject.machine.gpus, is_for_consumers)) return fault;
  if (std::is_lt(compare_dotted(version, kernel))) {
    // A library lists its own branch among those that it accepts, and may mean the later releases too.
    if (before(version, '.') == before(kernel, '.')) fault.severity = Severity::warning;
    return fault;
  }
  const std::optional<bool> accepts = accepts_driver(subject.tree, file, kernel);
  if (accepts == true) return std::nullopt;
  if (!accepts) fault.severity = Severity::warning;
  return fault;
}

std::optional<Fault> find_fault(const Subject& subject, std::string_view path) {
  const ElfFile* library = library_at(subject, path);
  if (library == nullptr) return Fault{Code::damaged_file, "is damaged", "Install NVIDIA's driver again."};
  const std::string file = subject.tree.real_path(path);
  // The toolkit's stub does nothing, so it needs not even the C library.
  if (library->dynamic().needed.empty() || base_name(parent_path(file)) == "stubs") {
    return Fault{Code::missing_library, "is only the toolkit's stub, for linking",
                 "Remove the stub, and install NVIDIA's driver or give the container a GPU."};
  }
  return find_mismatch(subject, file);
}

/// The one that wins comes first.
std::vector<Candidate> find_copies(const LinkMap& process, const std::string& kernels) {
  const std::vector<std::string_view> paths = process.paths();
  const auto runtime =
      std::ranges::find_if(paths, [](std::string_view path) { return base_name(path).starts_with("libcudart"); });
  std::vector<Candidate> copies = process.candidates(soname, runtime != paths.end() ? *runtime : kernels);
  std::erase_if(copies, [](const Candidate& copy) { return copy.passed_over; });
  if (const std::optional<LoadedLibrary> loaded = process.find(soname)) copies.insert(copies.begin(), loaded->file);
  return copies;
}

Finding missing_driver_library(const Subject& subject, const std::string& label) {
  Finding finding{.code = Code::missing_library,
                  .title = fmt::format("{} cannot use the GPU without the driver's {}", label, soname),
                  .advice = {{"Install the libraries of NVIDIA's driver, or start the container with --gpus all."}}};
  for (const std::string_view folder : driver_folders) {
    const std::string path = join_path(folder, soname);
    if (find_fault(subject, path)) continue;
    finding.evidence = {{"this would work", path}};
    finding.advice = {search_advice(subject.machine, folder)};
    break;
  }
  return finding;
}

/// A forward-compatibility libcuda opens the compiler of its package by name, and otherwise gets the older driver's.
/// Code that has kernels for the GPU may never need it.
std::optional<Finding> judge_compatibility_package(const Subject& subject, const std::string& label,
                                                   const LinkMap& process, std::string_view libcuda) {
  constexpr std::string_view compiler = "libnvidia-ptxjitcompiler.so";
  const std::string version(version_of_driver_library(subject.tree.real_path(libcuda)));
  if (version.empty() || version != subject.machine.compat_driver_version) return std::nullopt;
  const std::vector<Candidate> copies = process.candidates(fmt::format("{}.1", compiler));
  const std::string found = copies.empty() ? "" : subject.tree.real_path(copies.front().path);
  const std::string found_version = number_after(base_name(found), ".so.");
  // A file that was copied without its links does not tell its version.
  if (found_version == version || found_version == "1") return std::nullopt;
  return Finding{.severity = Severity::warning,
                 .code = Code::build_mismatch,
                 .title = fmt::format("{} gets only a part of NVIDIA's cuda-compat package {}", label, version),
                 .evidence = {{"this copy loads", std::string(libcuda)},
                              {"it needs", fmt::format("{}.{}", compiler, version)},
                              {"it finds", found.empty() ? "none" : found},
                              {"this can fail", "when the driver compiles a kernel"}},
                 .advice = {{"Install the whole package, and put its own folder on LD_LIBRARY_PATH."}}};
}

std::optional<Finding> judge_copies(const Subject& subject, const std::string& label,
                                    std::span<const Candidate> copies) {
  if (copies.empty()) return missing_driver_library(subject, label);
  const std::optional<Fault> fault = find_fault(subject, copies.front().path);
  if (!fault) return std::nullopt;
  Finding finding{.severity = fault->severity,
                  .code = fault->code,
                  .title = fmt::format("{} gets a copy of the NVIDIA driver's library that {}", label, fault->what),
                  .evidence = {{"this copy loads", std::string(copies.front().path)}},
                  .advice = {{fault->remedy}}};
  const auto working =
      std::ranges::find_if(copies, [&](const Candidate& copy) { return !find_fault(subject, copy.path); });
  if (working != copies.end()) {
    finding.code = Code::shadowed_library;
    finding.evidence.push_back({"this would work", std::string(working->path)});
    finding.advice = {preference_advice(subject.machine, copies.front(), working->path)};
  }
  return finding;
}

}  // namespace

std::optional<Finding> judge_driver_library(const Subject& subject, const std::string& label, const LinkMap& process,
                                            const std::string& kernels) {
  if (subject.machine.described.gpu || !process.knows_system()) return std::nullopt;
  const std::vector<Candidate> copies = find_copies(process, kernels);
  std::optional<Finding> finding = judge_copies(subject, label, copies);
  if (finding) {
    finding->evidence.push_back({"this fails", "when the GPU is first used"});
  } else {
    finding = judge_compatibility_package(subject, label, process, copies.front().path);
  }
  if (finding) finding->cause = soname;
  return finding;
}

Judgement judge_unusable_gpus(const Subject& subject, const Framework& framework) {
  if (count_gpus_without_driver(subject.tree) != 0) {
    Finding finding =
        framework.begin(Code::driver_too_old,
                        framework.label() + " cannot use this machine's GPU, since NVIDIA's driver is not loaded");
    // A laptop may load the driver when a program first asks for it.
    finding.severity = Severity::warning;
    finding.advice = {{"Install the driver, or see why `sudo modprobe nvidia` fails."}};
    finding.cause = "no driver";
    return {{std::move(finding)}};
  }
  const std::string_view list = subject.machine.variable("CUDA_VISIBLE_DEVICES").value_or("");
  if (list.empty() || list.starts_with('-')) return {};
  return {.undecided = {fmt::format("whether {} is meant to run on the CPU: CUDA_VISIBLE_DEVICES={} names no GPU here",
                                    framework.label(), list)}};
}

}  // namespace kilter
