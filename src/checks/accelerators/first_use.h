#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "checks/accelerators/framework.h"
#include "checks/accelerators/gpu_code.h"
#include "loader/link_map.h"

namespace kilter {

/// The parts of cuDNN that a process ends up with. Its `libcudnn.so` only opens the others, by name, when first called.
struct Cudnn {
  std::string shim;
  /// The part that reports the version, and the one with the basic kernels. Empty if it does not load.
  std::string base;
  std::string kernels;
};

/// A process after a framework's first use of the GPU.
struct GpuProcess {
  struct Failure {
    LoadFailure load;
    FirstUse::Weight weight;
  };

  LinkMap link_map;
  std::vector<Failure> failures;
  /// Libraries that are not in the environment, on a system whose own are unknown.
  std::vector<std::string> unknown;
  /// NVIDIA's libraries that the framework uses, as paths.
  std::vector<std::string> libraries;
  Cudnn cudnn;
};

/// Continues from the process as the import left it.
GpuProcess use_gpu(const Subject& subject, const Framework& framework, LinkMap imported);

/// The version of one of NVIDIA's libraries: from the file if it says, else from its real name or its distribution.
std::string version_of_library(const Subject& subject, std::string_view path);

/// Findings for libraries that do not load, and for a cuDNN that is too old or of mixed versions.
void judge_libraries(const Subject& subject, const Framework& framework, const GpuProcess& process,
                     Judgement& judgement);

/// Errors where one of NVIDIA's wheels has overwritten its twin for an older CUDA, and is too new for the driver.
/// With a link map, only for libraries in it.
std::vector<Finding> check_overwritten_cuda(const Subject& subject, const LinkMap* loaded);

}  // namespace kilter
