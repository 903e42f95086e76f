#include "checks/answers.h"

#include "checks/import_failure.h"
#include "checks/shadowing.h"
#include "checks/swallowed.h"

namespace kilter {

Answered Answerer::answer_alone(const Entry& entry) {
  imports::Process process(inquiry_.world, entry.folder);
  const imports::Outcome outcome = entry.run(inquiry_, process);
  return describe(entry, process, outcome);
}

Answered Answerer::answer_shared(const Entry& entry) {
  std::unique_ptr<imports::Process>& process = shared_[entry.folder];
  const bool is_fresh = process == nullptr;
  if (is_fresh) process = std::make_unique<imports::Process>(inquiry_.world, entry.folder);
  const imports::Outcome outcome = entry.run(inquiry_, *process);
  const bool stands = is_fresh || (outcome.failure == nullptr && !outcome.needs_fresh_process);
  return stands ? describe(entry, *process, outcome) : answer_alone(entry);
}

Answered Answerer::describe(const Entry& entry, const imports::Process& process, const imports::Outcome& outcome) {
  Answered answered{.answer = {.question = entry.question}};
  Answer& answer = answered.answer;
  for (const std::string_view file : process.module_files()) {
    modules_.insert(hash_text(file));
    if (list_files_) answer.module_files.emplace_back(file);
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
    return answered;
  }
  answer.undecided_because = outcome.undecided;
  if (!outcome.undecided.empty()) answer.verdict = Verdict::undecided;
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
