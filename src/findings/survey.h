#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "findings/report.h"

// What `info` and `verify` learn of each framework. Text that is empty is unknown, or does not apply.

namespace kilter {

/// A library or tool that a framework will use.
struct Component {
  std::string name;  // such as "libcudnn_graph.so.9", "ptxas" or "libtpu"
  std::string version;
  /// Empty if none is found.
  std::string path;
  /// Why it does not load, or how it is found.
  std::string remark;
};

struct FrameworkSurvey {
  std::string module;
  std::string distribution;
  std::string version;
  std::string build;    // such as "CUDA 12.4" or "CPU"
  std::string kernels;  // such as "sm_80 sm_90, and no PTX"
  std::vector<Component> components;
};

/// One real run of a framework.
struct Trial {
  std::string module;
  Verdict predicted = Verdict::ok;
  bool works = false;
  /// Those on which the operation gave the right answer.
  std::vector<std::string> devices;
  std::chrono::milliseconds elapsed{};

  [[nodiscard]] bool differs() const { return predicted == (works ? Verdict::error : Verdict::ok); }
};

}  // namespace kilter
