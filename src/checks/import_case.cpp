#include "checks/import_case.h"

#include "checks/ownership.h"
#include "checks/requirements.h"
#include "environment/advice.h"
#include "files/path.h"
#include "imports/modules/finder.h"

namespace kilter {

bool ImportCase::is_standard(std::string_view path) const {
  return imports::is_in_standard_library(subject.environment.python, path);
}

std::string ImportCase::python_label() const {
  return "Python 3." + std::to_string(subject.environment.python.minor_version);
}

std::string ImportCase::label(std::string_view path) const {
  if (is_standard(path)) return python_label();
  const Distribution* owner = owner_of(subject.environment, path);
  return owner != nullptr ? owner->label() : std::string(path);
}

std::string ImportCase::asker_label() const {
  if (asker != nullptr) return asker->label();
  return asking_file.starts_with('/') ? std::string(base_name(asking_file)) : "the code";
}

Finding ImportCase::begin(Code code, std::string title, Need::Kind kind, const Distribution* provider) const {
  Finding finding{.code = code, .title = std::move(title)};
  add_packages(finding, {asker, provider});
  finding.need = {kind,
                  root.name,
                  root.module,
                  asker != nullptr ? asker->name : "",
                  provider != nullptr ? provider->name : "",
                  asking_file};
  // Whatever else one release wants of the other comes of the same mismatch.
  if (asker != nullptr && provider != nullptr) finding.cause = asker->name + " " + provider->name;
  return finding;
}

void ImportCase::advise_install(Finding& finding, std::string text, const std::string& requirement) const {
  finding.advice.push_back({std::move(text), install_command(subject.environment, {&requirement, 1})});
}

void ImportCase::advise_upgrade(Finding& finding, std::string text, const Distribution& distribution) const {
  finding.advice.push_back(
      {std::move(text), install_command(subject.environment, {&distribution.name, 1}, InstallMode::upgrade)});
}

void ImportCase::advise_fit(Finding& finding, const Distribution* provider) const {
  if (asker == nullptr && provider == nullptr) {
    finding.advice.push_back({"Change that line, or use a version of Python that has what it asks for.", {}});
    return;
  }
  if (asker == nullptr) {
    advise_upgrade(finding,
                   "If " + provider->name + " has dropped it, change that line. If it came later, upgrade:", *provider);
    return;
  }
  if (provider == asker) {
    finding.advice.push_back({{}, reinstall_command(subject.environment, *asker)});
    return;
  }
  // Either side may have said which releases of the other it needs.
  for (const auto& [one, other] : {std::pair(asker, provider), std::pair(provider, asker)}) {
    if (one == nullptr || other == nullptr) continue;
    const std::optional<Requirement> declared = declared_requirement(subject, *one, other->name);
    const std::optional<Version> installed = Version::parse(other->version);
    if (!declared || !installed || declared->specifiers.contains(*installed)) continue;
    finding.evidence.push_back({one->label() + " declares", declared->text()});
    advise_install(finding, {}, declared->text());
    return;
  }
  advise_upgrade(finding, {}, *asker);
  if (provider != nullptr)
    advise_install(finding, "Go back to an older " + provider->name + ", perhaps by several releases:",
                   provider->name + "<" + provider->version);
}

}  // namespace kilter
