#include "machine/description.h"

#include <algorithm>
#include <tuple>

#include "files/path.h"
#include "machine/hardware.h"
#include "support/text.h"

namespace kilter {
namespace {

bool says_none(std::string_view text) { return to_lower(text) == "none"; }

Result<void> set_gpus(Machine& machine, const std::vector<std::string>& names) {
  machine.described.gpu = true;
  machine.gpus.clear();
  machine.unusable_gpus.clear();
  if (names.size() == 1 && says_none(names.front())) return {};
  for (const std::string& name : names) {
    const Result<Gpu> gpu = parse_gpu(name);
    if (!gpu) return tl::unexpected(gpu.error());
    machine.gpus.push_back(*gpu);
  }
  return {};
}

Result<void> describe_driver(Machine& machine, std::string_view text) {
  // Whoever names a driver means a machine with a GPU.
  if (!machine.has_gpu()) machine.gpus.emplace_back();
  return set_driver(machine, text);
}

Result<void> describe_glibc(Machine& machine, std::string_view text) {
  if (!machine.described.system) machine.os.clear();
  return set_glibc(machine, text);
}

Result<void> describe_cpu(Machine& machine, std::string_view text) {
  if (machine.architecture != "x86_64")
    return fail("the levels are x86-64's, and the machine is " + machine.architecture);
  machine.described.cpu = true;
  return set_cpu(machine, text);
}

Result<Machine> open_target(const Tree& tree, const Machine& machine, const std::string& path) {
  constexpr uint64_t largest = uint64_t{1} << 20U;
  return tree.read(join_path(machine.working_directory, path), {0, largest}).and_then([&](const std::string& text) {
    return read_target(text, machine).map_error([&](const Error& error) { return Error{path + ": " + error.message}; });
  });
}

}  // namespace

Result<void> set_driver(Machine& machine, std::string_view text) {
  const std::string_view version = trim(trim(text), "rR");
  if (const CudaRelease* cuda = is_dotted(version) ? find_cuda_release(version) : nullptr) {
    return fail("'" + std::string(text) + "' is a version of CUDA; the driver that came with it is " +
                std::string(cuda->paired_driver));
  }
  if (!is_dotted(version) || before(version, '.').size() != 3) {
    return fail("'" + std::string(text) + "' is not a driver's version, such as 550.54.14 or 550");
  }
  machine.driver_version = version;
  machine.compat_driver_version.clear();
  machine.described.gpu = true;
  return {};
}

Result<void> set_glibc(Machine& machine, std::string_view text) {
  const std::string_view version = trim(text);
  if (!is_dotted(version) || !version.starts_with("2.")) {
    return fail("'" + std::string(text) + "' is not a version of glibc, such as 2.28");
  }
  machine.glibc_version = "2." + std::string(before(version.substr(2), '.'));
  machine.described.system = true;
  return {};
}

Result<void> set_system(Machine& machine, std::string_view text) {
  return parse_system(text).map([&](const SystemRelease& system) {
    machine.os = system.name;
    machine.glibc_version = system.glibc;
    machine.glibcxx_version = system.glibcxx;
    machine.cxxabi_version = system.cxxabi;
    machine.described.system = true;
  });
}

Result<void> set_tpu(Machine& machine, std::string_view text) {
  machine.described.tpu = true;
  machine.tpu_chips = 0;
  machine.tpu.clear();
  if (says_none(text)) return {};
  return parse_tpu(text).map([&](const std::string& generation) { machine.tpu = generation; });
}

Result<Machine> apply_description(const Tree& tree, Machine machine, const Description& description) {
  const auto blame = [](const char* flag, const Error& error) { return fail(flag + (": " + error.message)); };
  if (!description.target.empty()) {
    Result<Machine> target = open_target(tree, machine, description.target);
    if (!target) return blame("--target", target.error());
    machine = std::move(*target);
  }
  using Setter = Result<void> (*)(Machine&, std::string_view);
  const std::tuple<const char*, const std::string&, Setter> facts[] = {
      {"--driver", description.driver, describe_driver},
      {"--os", description.os, set_system},
      {"--glibc", description.glibc, describe_glibc},
      {"--cpu", description.cpu, describe_cpu},
      {"--tpu", description.tpu, set_tpu}};
  for (const auto& [flag, text, set] : facts) {
    if (text.empty()) continue;
    if (const Result<void> done = set(machine, text); !done) return blame(flag, done.error());
  }
  if (description.gpus.empty()) return machine;
  if (const Result<void> done = set_gpus(machine, description.gpus); !done) return blame("--gpu", done.error());
  return machine;
}

std::string summarize_gpus(const Machine& machine) {
  std::vector<std::string> kinds;
  for (auto gpu = machine.gpus.begin(); gpu != machine.gpus.end(); ++gpu) {
    if (std::find(machine.gpus.begin(), gpu, *gpu) != gpu) continue;
    const auto count = std::ranges::count(machine.gpus, *gpu);
    kinds.push_back((count > 1 ? std::to_string(count) + " x " : "") + gpu_label(*gpu));
  }
  return join(kinds, ", ");
}

std::string summarize_machine(const Machine& machine) {
  std::vector<std::string> facts;
  if (machine.has_gpu()) {
    facts.push_back(summarize_gpus(machine));
    facts.push_back(machine.driver_version.empty() ? "driver unknown" : "driver " + machine.driver_version);
    if (!machine.compat_driver_version.empty()) facts.back() += " as " + machine.compat_driver_version;
  }
  if (machine.has_tpu()) facts.push_back("TPU " + machine.tpu);
  if (!machine.other_gpu_vendor.empty()) facts.push_back(machine.other_gpu_vendor + " GPU");
  if (facts.empty()) facts.push_back(machine.unusable_gpus.empty() ? "no GPU" : "no GPU: " + machine.unusable_gpus);
  facts.push_back(machine.described.cpu && machine.cpu_level != 0 ? cpu_name(machine) : machine.architecture);
  if (machine.described.system && !machine.os.empty()) facts.push_back(machine.os);
  if (!machine.glibc_version.empty()) facts.push_back("glibc " + machine.glibc_version);
  return join(facts, ", ");
}

}  // namespace kilter
