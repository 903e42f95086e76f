#include <algorithm>

#include "checks/file_blame.h"
#include "checks/import_case.h"
#include "checks/module_table.h"
#include "checks/ownership.h"
#include "checks/requirements.h"
#include "environment/advice.h"
#include "files/path.h"
#include "support/text.h"

namespace kilter {
namespace {

/// A build of the module for another Python that lies in `folder`.
std::string other_build(const Tree& tree, std::string_view folder, std::string_view module) {
  const Directory* listing = tree.list(folder);
  if (listing == nullptr) return {};
  const std::span<const DirectoryEntry> builds =
      listing->starting_with(std::string(after_last(module, '.')) + ".cpython-");
  return builds.empty() ? std::string() : join_path(folder, builds.front().name);
}

Finding diagnose_missing_submodule(const ImportCase& failed, const std::string& name, const Distribution* provider) {
  const imports::Failure& root = failed.root;
  const std::string build = other_build(failed.subject.tree, parent_path(root.file), name);
  if (!build.empty() && provider != nullptr) {
    Finding finding = failed.begin(
        Code::missing_module, provider->label() + " was installed for another Python than " + failed.python_label(),
        Need::Kind::module, provider);
    finding.evidence = {{"which needs", name}, {"the only build is", build}};
    finding.advice.push_back({{}, reinstall_command(failed.subject.environment, *provider)});
    finding.cause = provider->name;
    return finding;
  }
  const std::string title =
      provider != nullptr && provider == failed.asker
          ? provider->label() + " imports " + name + ", which it does not contain"
          : failed.asker_label() + " imports " + name + ", which " + failed.label(root.file) + " does not have";
  Finding finding = failed.begin(Code::missing_module, title, Need::Kind::module, provider);
  failed.advise_fit(finding, provider);
  return finding;
}

Finding diagnose_missing_standard_module(const ImportCase& failed, const std::string& name) {
  Finding finding =
      failed.begin(Code::missing_module, "this " + failed.python_label() + " was built without its module " + name,
                   Need::Kind::module, nullptr);
  finding.advice.push_back(
      {"Use another build of Python, or build it again with the development files of that module's library installed.",
       {}});
  return finding;
}

}  // namespace

Finding diagnose_missing_module(const ImportCase& failed, std::string_view module) {
  const Subject& subject = failed.subject;
  const std::string name(module);
  if (std::optional<Finding> damage = blame_missing_module(subject, name)) return std::move(*damage);
  const std::optional<KnownModule> known = find_known_module(name);
  const bool has_parent = failed.root.kind == imports::Failure::Kind::missing_module &&
                          subject.tree.kind(failed.root.file) == FileKind::file;
  if (has_parent && !known)
    return diagnose_missing_submodule(failed, name, owner_of(subject.environment, failed.root.file));
  if (failed.is_standard(failed.asking_file)) return diagnose_missing_standard_module(failed, name);

  const Result<Requirement> wanted = Requirement::parse(known ? known->requirement : replace_all(name, ".", "-"));
  const Distribution* provider = wanted ? subject.environment.find_distribution(wanted->name) : nullptr;
  std::string lack = provider != nullptr ? provider->label() + " does not have" : "is not installed";
  if (known && known->was_standard) lack = failed.python_label() + " does not have";
  Finding finding = failed.begin(Code::missing_module, failed.asker_label() + " imports " + name + ", which " + lack,
                                 Need::Kind::module, provider);
  finding.need->what = name;
  finding.cause = name;
  if (!wanted) {
    failed.advise_fit(finding, nullptr);
    return finding;
  }
  finding.need->provider = wanted->name;
  const std::optional<Requirement> declared =
      failed.asker != nullptr ? declared_requirement(subject, *failed.asker, wanted->name) : std::nullopt;
  if (declared && provider == nullptr) {
    finding.evidence.push_back({failed.asker->label() + " declares", declared->text()});
    failed.advise_install(finding, {}, declared->text());
  } else {
    failed.advise_install(
        finding,
        known ? "" : "Install the package that has it. Check the name first, as it may differ:", wanted->text());
  }
  // Nothing was active, which is the commonest reason for a missing module.
  if (failed.asker == nullptr && subject.environment.chosen_by == "PATH" &&
      subject.environment.kind == EnvironmentKind::system) {
    finding.advice.push_back({"If you meant another environment, activate it or name it with --python."});
  }
  return finding;
}

Finding diagnose_missing_name(const ImportCase& failed, std::string_view module, std::string_view file,
                              std::string_view name) {
  const Subject& subject = failed.subject;
  // A package that has lost its `__init__.py` still imports, as an empty namespace.
  if (subject.tree.kind(file) == FileKind::directory) {
    if (std::optional<Finding> damage = blame_file(subject, join_path(file, "__init__.py"))) return std::move(*damage);
  }
  const std::string full_name = std::string(module).append(".").append(name);
  if (std::optional<Finding> damage = blame_missing_module(subject, full_name)) return std::move(*damage);

  const Distribution* provider = failed.is_standard(file) ? nullptr : owner_of(subject.environment, file);
  // A module without a file is built into the interpreter.
  const std::string lacker = file.empty() ? failed.python_label() : failed.label(file);
  const std::string title = provider != nullptr && provider == failed.asker
                                ? provider->label() + " uses " + full_name + ", which it does not contain"
                                : failed.asker_label() + " uses " + full_name + ", which " + lacker + " does not have";
  Finding finding = failed.begin(Code::missing_name, title, Need::Kind::name, provider);
  failed.advise_fit(finding, provider);
  return finding;
}

}  // namespace kilter
