#pragma once

#include <optional>
#include <string>

#include "checks/accelerators/framework.h"
#include "checks/accelerators/gpu_code.h"

// The programs that frameworks compile kernels with at run time.

namespace kilter {

/// What XLA will find. Each is empty if it finds none.
struct Toolchain {
  std::string ptxas;
  std::string ptxas_version;  // such as "12.6.77"
  std::string libdevice;
};

/// Nothing for a framework that does not compile through XLA.
std::optional<Toolchain> find_toolchain(const Subject& subject, const Framework& framework);
void judge_toolchain(const Subject& subject, const Framework& framework, const Toolchain& toolchain,
                     Judgement& judgement);

/// A warning if Triton could not build the small C module through which it launches kernels.
std::optional<Finding> check_triton(const Subject& subject);

}  // namespace kilter
