#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "files/tree.h"

namespace kilter {

using Variables = std::map<std::string, std::string, std::less<>>;

/// An NVIDIA GPU.
struct Gpu {
  /// Such as "NVIDIA A100-SXM4-80GB". Empty if unknown.
  std::string name;
  /// The compute capability as nvcc numbers it: 86 for sm_86. 0 if unknown.
  int capability = 0;

  bool operator==(const Gpu&) const = default;
};

/// Where the checked code would run: everything about that place which is not a file of the environment.
/// Text that is empty is unknown.
struct Machine {
  /// Which facts were described, so that the host's files say nothing about them.
  struct Described {
    bool gpu = false;  // or its driver
    bool system = false;
    bool cpu = false;
    bool tpu = false;

    [[nodiscard]] bool any() const { return gpu || system || cpu || tpu; }
  };

  Variables variables;
  std::string working_directory;
  /// As `uname -m` spells it.
  std::string architecture;
  /// Such as "debian:12".
  std::string os;
  /// Such as "2.36".
  std::string glibc_version;
  /// The newest versions in a described system's libstdc++, such as "3.4.30" and "1.3.13".
  std::string glibcxx_version;
  std::string cxxabi_version;

  /// The best x86-64 level that the CPU meets, from 1 to 4. 0 on other architectures, or if unknown.
  int cpu_level = 0;
  /// What it has of the next levels, such as "avx" on a Sandy Bridge.
  std::vector<std::string> cpu_extras;
  /// What glibc calls the CPU in `$PLATFORM`, such as "haswell". Empty where that is the architecture.
  std::string cpu_platform;

  /// Those that a process would be given.
  std::vector<Gpu> gpus;
  /// Why other GPUs that are there are not, such as "CUDA_VISIBLE_DEVICES hides 7".
  std::string unusable_gpus;
  /// Of the kernel's driver, such as "550.54.14".
  std::string driver_version;
  /// Of the newer libcuda that a forward-compatibility package puts in front of the driver's own.
  std::string compat_driver_version;
  /// "AMD" if ROCm's device is there.
  std::string other_gpu_vendor;

  /// The generation of the TPU, such as "v5e". Empty if there is none.
  std::string tpu;
  /// 0 if unknown.
  int tpu_chips = 0;

  Described described;

  [[nodiscard]] bool has_gpu() const { return !gpus.empty(); }
  [[nodiscard]] bool has_tpu() const { return !tpu.empty(); }
  [[nodiscard]] bool has_accelerator() const { return has_gpu() || has_tpu(); }
  /// The version that decides which CUDA runs.
  [[nodiscard]] const std::string& effective_driver() const {
    return compat_driver_version.empty() ? driver_version : compat_driver_version;
  }

  [[nodiscard]] std::optional<std::string_view> variable(std::string_view name) const {
    const auto found = variables.find(name);
    return found == variables.end() ? std::nullopt : std::optional<std::string_view>(found->second);
  }
};

/// The version of the C library in `tree`, read from the file. Empty if there is no glibc for `architecture`.
std::string read_glibc_version(const Tree& tree, std::string_view architecture);

/// The machine that kilter runs on, whose files are `tree`.
Machine detect_machine(const Tree& tree);

}  // namespace kilter
