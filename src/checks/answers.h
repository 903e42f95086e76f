#pragma once

#include <tsl/robin_set.h>

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "checks/accelerators/judge.h"
#include "checks/inquiry.h"
#include "findings/report.h"
#include "support/function_ref.h"

namespace kilter {

/// What became of one entry.
struct Answered {
  Answer answer;
  /// What stops it.
  std::optional<Finding> error;
  /// Also notes, and any errors about the machine after the first.
  std::vector<Finding> warnings;
  /// Swallowed failures that leave a package without its main function.
  std::vector<Finding> crippling;
};

/// Runs entries, and turns their failures into findings.
class Answerer {
 public:
  Answerer(const Inquiry& inquiry, bool list_files)
      : inquiry_(inquiry), list_files_(list_files), machine_judge_(inquiry.subject) {}

  Answered answer_alone(const Entry& entry);
  /// Gives the same answer, but reuses the modules that earlier entries ran. A failure is confirmed alone, unless it is
  /// a missing module and `is_harmless` says that it will be only a warning.
  Answered answer_shared(
      const Entry& entry, FunctionRef<bool(const Finding&)> is_harmless = [](const Finding&) { return false; });

  /// Adds the answer and its findings.
  static void add_to(Report& report, Answered answered);
  void count_into(Report& report) const;
  MachineJudge& machine_judge() { return machine_judge_; }

 private:
  Answered describe(const Entry& entry, const imports::Process& process, const imports::Outcome& outcome);

  const Inquiry& inquiry_;
  bool list_files_;
  MachineJudge machine_judge_;
  std::map<std::string, std::unique_ptr<imports::Process>> shared_;
  tsl::robin_set<uint64_t> modules_;
  tsl::robin_set<uint64_t> libraries_;
};

}  // namespace kilter
