#pragma once

#include <string>

#include "checks/accelerators/framework.h"
#include "checks/accelerators/gpu_code.h"

namespace kilter {

/// Whether a framework's CUDA build works on the machine's GPUs, in the process that `imported` it.
Judgement judge_cuda_build(const Subject& subject, const Framework& framework, const LinkMap& imported);

/// Whether the GPU code of one library runs on them. The findings are errors, and name its owner.
Judgement judge_library(const Subject& subject, const std::string& path);

/// known-bad-release for a framework on an `accelerator`, "gpu" or "tpu", if `component` has a listed `version`.
std::optional<Finding> find_bad_release(const Framework& framework, std::string_view accelerator,
                                        std::string_view component, std::string_view version);

}  // namespace kilter
