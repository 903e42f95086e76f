#include "checks/check.h"

#include "checks/answers.h"
#include "checks/requirements.h"
#include "checks/runtime_hook.h"
#include "checks/whole_environment.h"
#include "findings/merge.h"

namespace kilter {

Result<Report> check(const Inquiry& inquiry, const CheckRequest& request) {
  std::vector<std::vector<Entry>> questions;
  for (const Question& question : request.questions) {
    Result<std::vector<Entry>> entries = entries_of(inquiry, question);
    if (!entries) return tl::unexpected(entries.error());
    questions.push_back(std::move(*entries));
  }

  Report report;
  Answerer answerer(inquiry, request.list_files);
  for (const std::vector<Entry>& entries : questions) {
    for (const Entry& entry : entries) {
      Answerer::add_to(report, entries.size() == 1 ? answerer.answer_alone(entry) : answerer.answer_shared(entry));
    }
  }
  if (questions.empty() && request.required.empty()) check_whole_environment(inquiry, answerer, report);
  for (Finding& unmet : check_required(inquiry.subject, request.required)) report.findings.push_back(std::move(unmet));
  for (Finding& stale : check_runtime_hook(inquiry.subject)) report.findings.push_back(std::move(stale));
  answerer.count_into(report);
  report.findings = merge_findings(std::move(report.findings));
  return report;
}

}  // namespace kilter
