#pragma once

#include <compare>
#include <span>
#include <string>
#include <string_view>

#include "machine/machine.h"
#include "support/result.h"

// Facts about hardware and systems that no file of an environment holds. The tables are in data/hardware.

namespace kilter {

/// Orders versions that are only numbers and dots. A missing part counts as 0.
std::strong_ordering compare_dotted(std::string_view left, std::string_view right);
bool is_dotted(std::string_view text);

/// A model as people or drivers spell it, or a capability such as "sm_90" or "9.0". The error has the nearest names.
Result<Gpu> parse_gpu(std::string_view text);
/// Such as "sm_90".
std::string sm_name(int capability);
/// Such as "H100 (sm_90)".
std::string gpu_label(const Gpu& gpu);

struct CudaRelease {
  std::string_view version;  // such as "12.4"
  int major = 0;
  /// The driver that came with it, which is the first that compiles its PTX.
  std::string_view paired_driver;
  /// The oldest driver that runs its compiled kernels.
  std::string_view oldest_driver;
  int ptx_version = 0;  // 84 for PTX 8.4
};

/// Oldest first.
std::span<const CudaRelease> cuda_releases();
/// The newest release that `version`, such as "12" or "12.5.1", is not older than. Null if its major is not known.
const CudaRelease* find_cuda_release(std::string_view version);
/// The newest release that a driver of this version fully supports. Null if it is older than all.
const CudaRelease* cuda_of_driver(std::string_view driver);

/// The generation's own name, for one such as "v5e", "v5litepod-8" or "trillium".
Result<std::string> parse_tpu(std::string_view text);

struct TpuDevice {
  std::string_view generation;  // empty if the device is no TPU
  int devices_per_chip = 1;
};

/// By the identifiers that sysfs gives for a PCI device of Google's.
TpuDevice find_tpu_device(std::string_view device, std::string_view subsystem);

struct SystemRelease {
  std::string_view name;  // such as "debian:12"
  std::string_view glibc;
  std::string_view glibcxx;
  std::string_view cxxabi;
};

/// For a name such as "debian:12", "Ubuntu 22.04" or "bookworm".
Result<SystemRelease> parse_system(std::string_view text);

/// Sets the CPU from a name such as "x86-64-v3" or "x86-64-v2+avx".
Result<void> set_cpu(Machine& machine, std::string_view text);
/// As `set_cpu` reads it. Empty if the level is unknown.
std::string cpu_name(const Machine& machine);
/// The x86-64 level that brings a feature such as "avx2" or "sse4_2". 0 if it is not known.
int level_of_feature(std::string_view feature);
/// True only if the CPU is known not to have it.
bool lacks_cpu_feature(const Machine& machine, std::string_view feature);

}  // namespace kilter
