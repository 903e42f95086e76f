#include "checks/answers.h"

#include <algorithm>

#include "checks/import_failure.h"
#include "checks/shadowing.h"
#include "checks/swallowed.h"
#include "support/text.h"

namespace kilter {
namespace {

/// A notebook's own command that may install or reach what `error` lacks. Null if it has none.
const std::string* command_that_may_mend(const Entry& entry, const Finding& error) {
  if (!entry.notebook) return nullptr;
  const auto found = std::ranges::find_if(entry.notebook->commands, [&](const std::string& command) {
    const bool moves = command.starts_with("%cd") || command.starts_with("%env") || command.starts_with("%set_env");
    const bool may_fetch = command.starts_with('!') || command.starts_with("%%") || command.starts_with("%run") ||
                           command.starts_with("get_ipython()");
    return moves || contains(command, "install") || (may_fetch && error.code == Code::missing_module);
  });
  return found != entry.notebook->commands.end() ? &*found : nullptr;
}

bool is_same_failure(const imports::Failure& one, const imports::Failure& other) {
  return one.message == other.message && one.stack == other.stack && one.root().stack == other.root().stack;
}

void allow_for_commands(const Entry& entry, Answered& answered) {
  const std::string* command = answered.error ? command_that_may_mend(entry, *answered.error) : nullptr;
  if (command == nullptr) return;
  answered.answer.verdict = Verdict::undecided;
  answered.answer.undecided_because = {"what `" + *command + "` changes"};
  answered.error->severity = Severity::warning;
  for (Finding& finding : answered.warnings) finding.severity = std::max(finding.severity, Severity::warning);
}

void add_judgement(Answered& answered, Judgement judgement) {
  Answer& answer = answered.answer;
  for (std::string& reason : judgement.undecided) answer.undecided_because.push_back(std::move(reason));
  if (!answer.undecided_because.empty()) answer.verdict = Verdict::undecided;
  for (Finding& finding : judgement.findings) {
    finding.affects = {answer.question};
    if (finding.severity == Severity::error && !answered.error) {
      answer.verdict = Verdict::error;
      answered.error = std::move(finding);
    } else {
      answered.warnings.push_back(std::move(finding));
    }
  }
}

}  // namespace

Answered Answerer::answer_alone(const Entry& entry) {
  imports::Process process(inquiry_.world, entry.folder);
  const imports::Outcome outcome = entry.run(inquiry_, process);
  return describe(entry, process, outcome);
}

Answered Answerer::answer_shared(const Entry& entry, FunctionRef<bool(const Finding&)> is_harmless) {
  std::unique_ptr<imports::Process>& process = shared_[entry.folder];
  const bool is_fresh = process == nullptr;
  if (is_fresh) process = std::make_unique<imports::Process>(inquiry_.world, entry.folder);
  const imports::Outcome outcome = entry.run(inquiry_, *process);
  if (is_fresh || (outcome.failure == nullptr && !outcome.needs_fresh_process))
    return describe(entry, *process, outcome);
  // Whether a module exists does not depend on what ran before.
  if (outcome.needs_fresh_process || outcome.failure->root().kind != imports::Failure::Kind::missing_module)
    return answer_alone(entry);
  Answered answered = describe(entry, *process, outcome);
  if (is_harmless(*answered.error)) return answered;
  imports::Process alone(inquiry_.world, entry.folder);
  const imports::Outcome confirmed = entry.run(inquiry_, alone);
  const bool agrees = confirmed.failure != nullptr && is_same_failure(*confirmed.failure, *outcome.failure);
  return agrees ? answered : describe(entry, alone, confirmed);
}

Answered Answerer::describe(const Entry& entry, const imports::Process& process, const imports::Outcome& outcome) {
  Answered answered{.answer = {.question = entry.question}};
  Answer& answer = answered.answer;
  for (const std::string_view file : process.new_module_files()) modules_.insert(hash_text(file));
  if (list_files_) {
    for (const std::string_view file : process.module_files()) answer.module_files.emplace_back(file);
  }
  for (const std::string_view file : process.link_map().paths()) {
    libraries_.insert(hash_text(file));
    if (list_files_) answer.library_files.emplace_back(file);
  }

  if (outcome.failure != nullptr) {
    answer.verdict = Verdict::error;
    Finding symptom = diagnose_import_failure(inquiry_, entry, *outcome.failure);
    answered.error = find_shadowing(inquiry_, entry, process, *outcome.failure, symptom).value_or(std::move(symptom));
    answered.error->affects = {entry.question};
    allow_for_commands(entry, answered);
    return answered;
  }
  answer.undecided_because = outcome.undecided;
  add_judgement(answered, machine_judge_.judge(entry, process));
  allow_for_commands(entry, answered);
  const auto warning_for = [&](const imports::Failure& failure, Evidence reason) {
    Finding warning = diagnose_import_failure(inquiry_, entry, failure);
    warning.severity = Severity::warning;
    warning.affects = {entry.question};
    warning.evidence.push_back(std::move(reason));
    return warning;
  };
  for (const imports::Failure* failure : outcome.possible) {
    answered.warnings.push_back(warning_for(*failure, {"this fails", "only if that line runs"}));
  }
  for (const imports::Failure* failure : outcome.swallowed) {
    if (!costs_a_feature(*failure, process.link_map())) continue;
    Finding warning = warning_for(*failure, {"the import", "goes on, and what needs this library is gone"});
    const bool cripples = costs_main_function(inquiry_.subject, *failure, process.link_map(), warning);
    (cripples ? answered.crippling : answered.warnings).push_back(std::move(warning));
  }
  return answered;
}

void Answerer::add_to(Report& report, Answered answered) {
  report.answers.push_back(std::move(answered.answer));
  if (answered.error) report.findings.push_back(std::move(*answered.error));
  for (Finding& warning : answered.crippling) report.findings.push_back(std::move(warning));
  for (Finding& warning : answered.warnings) report.findings.push_back(std::move(warning));
}

void Answerer::count_into(Report& report) const {
  report.modules_followed = modules_.size();
  report.libraries_followed = libraries_.size();
}

}  // namespace kilter
