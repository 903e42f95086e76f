#include "checks/whole_environment.h"

#include <algorithm>
#include <set>

#include "checks/installed_files.h"
#include "checks/plugins.h"
#include "checks/requirements.h"
#include "environment/module_files.h"
#include "support/memo.h"
#include "support/text.h"

namespace kilter {
namespace {

/// Something of a distribution's that its users start from.
struct Root {
  const Distribution* owner = nullptr;
  std::string module;
  std::string attribute;  // of a console script
  bool is_main = false;

  [[nodiscard]] std::string code() const {
    return attribute.empty() ? "import " + module : "from " + module + " import " + attribute;
  }
};

/// The module that a distribution is named after is its main one. Where none is, the shortest is taken to be.
void add_modules(const Distribution& distribution, std::vector<Root>& roots) {
  std::vector<Root> own;
  for (const std::string& module : distribution.top_level_modules()) {
    if (module.starts_with('_') || contains(module, "._") || !is_dotted_name(module)) continue;
    own.push_back({&distribution, module});
  }
  if (own.empty()) return;
  const auto distance = [&](const Root& root) {
    const std::string name = normalize_name(root.module);
    return std::tuple(name != distribution.name, !contains(distribution.name, name), name.size());
  };
  std::ranges::min_element(own, {}, distance)->is_main = true;
  roots.insert(roots.end(), own.begin(), own.end());
}

std::vector<Root> list_roots(const Subject& subject) {
  const Environment& environment = subject.environment;
  std::vector<const Distribution*> visible;
  for (const auto& distribution : environment.distributions) {
    if (environment.find_distribution(distribution->name) == distribution.get()) visible.push_back(distribution.get());
  }
  subject.workers.for_each(visible.size(), [&](size_t i) {
    std::ignore = visible[i]->top_level_modules();
    std::ignore = visible[i]->entry_points();
  });
  std::vector<Root> roots;
  for (const Distribution* distribution : visible) add_modules(*distribution, roots);
  for (const Distribution* distribution : visible) {
    for (const EntryPoint& script : distribution->entry_points()) {
      const std::string attribute(before(script.attribute, '.'));
      const bool is_plain = is_dotted_name(script.module) && is_dotted_name(attribute) && script.extras.empty();
      if (script.group == "console_scripts" && is_plain) roots.push_back({distribution, script.module, attribute});
    }
  }
  std::set<std::string> seen;
  std::erase_if(roots, [&](const Root& root) { return !seen.insert(root.code()).second; });
  return roots;
}

/// Whether all that is wrong is that something optional is not there.
bool lacks_only_an_option(const Subject& subject, const Root& root, const Finding& error) {
  const bool is_missing = error.code == Code::missing_module || error.code == Code::missing_name;
  if (!is_missing || !error.need) return false;
  const Need& need = *error.need;
  const Environment& environment = subject.environment;
  const bool was_never_shipped =
      need.provider == root.owner->name && (need.asker.empty() || need.asker == need.provider);
  if (!root.is_main && (was_never_shipped || error.chain.size() == 1)) return true;
  if (error.code != Code::missing_module || environment.find_distribution(need.provider) != nullptr) return false;
  const MarkerValues values = environment.marker_values();
  const Distribution* asker = environment.find_distribution(need.asker);
  if (asker != nullptr && always_requires(values, *asker, need.provider)) return false;
  // What is there only as another's dependency matters if that imports it, and then that fails too.
  return !root.is_main || is_required(environment, root.owner->name);
}

void judge(const Subject& subject, const Root& root, Answered& answered) {
  if (answered.error && lacks_only_an_option(subject, root, *answered.error)) {
    answered.error->severity = Severity::warning;
  }
  for (Finding& finding : answered.crippling) finding.severity = Severity::error;
}

/// A package's `__init__` seldom imports its generated code, which is no less what the package is for.
void check_generated_code(const Inquiry& inquiry, Answerer& answerer, const Distribution& distribution,
                          Report& report) {
  if (distribution.name == "protobuf") return;
  std::string first;
  for (const RecordedFile& file : distribution.files()) {
    const std::string_view path = file.path;
    if (!path.ends_with("_pb2.py")) continue;
    const std::string module = replace_all(path.substr(0, path.size() - 3), "/", ".");
    if (!is_dotted_name(module)) continue;
    if (!may_be_refused(inquiry.subject, distribution.path_of(file))) return;
    if (first.empty()) first = module;
  }
  // The files look alike, so importing one tells what becomes of all.
  // A package that does without protobuf has them for an option.
  if (first.empty() || !always_requires(inquiry.subject.environment.marker_values(), distribution, "protobuf")) return;
  Answered answered = answerer.answer_shared(Entry::of_code("import " + first));
  if (answered.error && answered.error->code == Code::protobuf_gencode) Answerer::add_to(report, std::move(answered));
}

/// Gives the check's findings when it is called. A worker with nothing else to do has them ready by then.
auto start_early(const Subject& subject, std::vector<Finding> (*check)(const Subject&)) {
  const auto findings = std::make_shared<Lazy<std::vector<Finding>>>();
  const auto finish = [findings, check, &subject]() -> const std::vector<Finding>& {
    return findings->get([&] { return check(subject); });
  };
  subject.workers.when_idle(finish);
  return finish;
}

}  // namespace

void check_whole_environment(const Inquiry& inquiry, Answerer& answerer, Report& report) {
  const Subject& subject = inquiry.subject;
  answerer.machine_judge().begin_whole_environment();
  const std::vector<Root> roots = list_roots(subject);
  for (const Root& root : roots) inquiry.sources.expect(root.module);
  const auto check_declared = start_early(subject, check_requirements);
  const auto check_files = start_early(subject, check_installed_files);

  for (const Root& root : roots) {
    Answered answered = answerer.answer_shared(
        Entry::of_code(root.code()), [&](const Finding& error) { return lacks_only_an_option(subject, root, error); });
    judge(subject, root, answered);
    Answerer::add_to(report, std::move(answered));
  }
  for (const auto& distribution : subject.environment.distributions) {
    check_generated_code(inquiry, answerer, *distribution, report);
  }
  // Rather than wait for the check of files, this thread takes a share of it.
  while (subject.workers.help()) {
  }
  for (const auto& findings : {answerer.machine_judge().judge_installed(), check_declared(), check_files()}) {
    report.findings.insert(report.findings.end(), findings.begin(), findings.end());
  }
}

}  // namespace kilter
