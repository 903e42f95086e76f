#include "checks/check.h"

#include <algorithm>

#include "checks/answers.h"
#include "checks/requirements.h"
#include "checks/runtime_hook.h"
#include "checks/whole_environment.h"
#include "environment/module_files.h"
#include "files/path.h"
#include "findings/merge.h"
#include "support/text.h"

namespace kilter {
namespace {

bool holds_only_an_environment(const Tree& tree, const std::string& folder) {
  const Directory* listing = tree.list(folder);
  if (listing == nullptr) return false;
  if (listing->find("pyvenv.cfg") != FileKind::file && listing->find("conda-meta") != FileKind::directory) return false;
  return std::ranges::none_of(listing->entries(), [](const DirectoryEntry& entry) {
    return entry.name.ends_with(".py") || entry.name.ends_with(".ipynb");
  });
}

/// A path that is no code would pass as sound, or get an error that does not tell what to type instead.
Result<void> refuse_mistaken_path(const Subject& subject, const std::string& word) {
  const std::string& here = subject.machine.working_directory;
  const std::string path = normal_path(join_path(here, word));
  if (path != here && holds_only_an_environment(subject.tree, path)) {
    return fail(word + " is an environment; to check it, use --python " + shell_quote(word));
  }
  const bool is_code = word.starts_with("import ") || word.starts_with("from ");
  if (subject.tree.kind(path) == FileKind::missing && (is_code || is_identifier(word))) {
    return fail("there is no file or folder " + word + "; to check an import, use -c " +
                shell_quote(is_code ? word : "import " + word));
  }
  return {};
}

}  // namespace

Result<Report> check(const Inquiry& inquiry, const CheckRequest& request) {
  std::vector<std::vector<Entry>> questions;
  for (const Question& question : request.questions) {
    if (question.kind == Question::Kind::path) {
      const Result<void> meant = refuse_mistaken_path(inquiry.subject, question.text);
      if (!meant) return tl::unexpected(meant.error());
    }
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
