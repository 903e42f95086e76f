#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "checks/accelerators/framework.h"
#include "checks/accelerators/gpu_code.h"
#include "checks/inquiry.h"
#include "runtime/selection.h"

namespace kilter {

/// Decides whether what a question has imported can use the machine's processors.
class MachineJudge {
 public:
  explicit MachineJudge(const Subject& subject) : subject_(subject) {}

  /// From now on a framework is judged only for the question that imports just it, and any other package once.
  void begin_whole_environment() { is_whole_ = true; }
  /// For a question whose imports work.
  Judgement judge(const Entry& entry, const imports::Process& process);
  /// What no import shows.
  std::vector<Finding> judge_installed();

 private:
  struct Asked {
    const Entry& entry;
    const imports::Process& process;
    std::vector<Framework> frameworks;  // those that it may import
  };

  Judgement judge_framework(const Asked& asked, const Framework& framework);
  Judgement judge_unused_accelerator(const Asked& asked, const Framework& framework);
  void judge_tpu(const Asked& asked, Judgement& judgement);
  void judge_other_libraries(const Asked& asked, Judgement& judgement);
  [[nodiscard]] Severity weigh_cpu_build(const Asked& asked, const Framework& framework);
  [[nodiscard]] bool is_accelerated(const Framework& framework);
  [[nodiscard]] bool is_judged_for(const Asked& asked, std::string_view module) const;
  const std::vector<RuntimeSelection>& runtimes();
  const RuntimeSelection* runtime_of(std::string_view module);

  const Subject& subject_;
  bool is_whole_ = false;
  std::optional<std::vector<RuntimeSelection>> runtimes_;
  /// Of libraries that are no framework's, by path.
  std::map<std::string, std::optional<Judgement>, std::less<>> libraries_;
};

}  // namespace kilter
