#include "checks/shadowing.h"

#include <algorithm>

#include "checks/ownership.h"
#include "environment/advice.h"
#include "files/overlay_tree.h"
#include "files/path.h"
#include "imports/modules/finder.h"
#include "support/text.h"

namespace kilter {
namespace {

using imports::Located;

/// Two copies of one top-level module.
struct Rivals {
  std::string name;
  Located winner;
  Located loser;
  /// Null if the winner is in the script's folder or the working directory.
  const PathEntry* winners_entry = nullptr;

  [[nodiscard]] const std::string& winners_path() const {
    return winner.package_folder.empty() ? winner.file : winner.package_folder;
  }
  [[nodiscard]] const std::string& losers_path() const {
    return loser.package_folder.empty() ? loser.file : loser.package_folder;
  }
};

std::optional<Rivals> find_rivals(const Subject& subject, const std::string& first_folder, std::string_view name) {
  const Environment& environment = subject.environment;
  Rivals rivals{std::string(name), imports::locate_module(subject.tree, environment.python, first_folder, name)};
  for (const PathEntry& entry : environment.search_path) {
    Located found = imports::locate_module(subject.tree, environment.python, entry.path, name);
    if (!found.has_file()) continue;
    if (!rivals.winner.has_file()) {
      rivals.winner = std::move(found);
      rivals.winners_entry = &entry;
    } else if (subject.tree.real_path(found.file) != subject.tree.real_path(rivals.winner.file)) {
      rivals.loser = std::move(found);
      return rivals;
    }
  }
  return std::nullopt;
}

/// The imported modules that have a second copy, those that the failure involves first.
std::vector<Rivals> list_rivals(const Subject& subject, const Entry& entry, const imports::Process& process,
                                const imports::Failure& failure, const Finding& symptom) {
  const std::string first_folder = entry.folder.empty() ? subject.machine.working_directory : entry.folder;
  std::vector<Rivals> all;
  for (const std::string_view name : process.top_level_modules()) {
    std::optional<Rivals> rivals = find_rivals(subject, first_folder, name);
    // A backport in site-packages is meant to lose to the standard library.
    const bool is_standard =
        rivals && rivals->winners_entry != nullptr && rivals->winners_entry->origin == PathOrigin::standard_library;
    if (rivals && !is_standard) all.push_back(std::move(*rivals));
  }
  const auto involvement = [&](const Rivals& rivals) {
    const imports::Failure& root = failure.root();
    const Distribution* owner = owner_of(subject.environment, rivals.winner.file);
    const bool provides = owner != nullptr && symptom.need && symptom.need->provider == owner->name;
    if (provides || is_within(root.other_file, rivals.winners_path())) return 3;
    if (is_within(root.file, rivals.winners_path())) return 2;
    return std::ranges::any_of(symptom.chain,
                               [&](const Step& step) { return is_within(step.file, rivals.winners_path()); })
               ? 1
               : 0;
  };
  std::ranges::stable_sort(all, std::greater(), involvement);
  return all;
}

bool works_without(const Subject& subject, const Entry& entry, const std::vector<std::string>& hidden) {
  OverlayTree overlay(subject.tree);
  for (const std::string& path : hidden) overlay.hide(path);
  const Result<Environment> environment =
      open_environment(overlay, subject.machine, subject.environment.python.executable);
  if (!environment) return false;
  const Inquiry inquiry(overlay, subject.machine, *environment, subject.workers);
  imports::Process process(inquiry.world, entry.folder);
  return entry.run(inquiry, process).failure == nullptr;
}

std::string python_path_without(const Subject& subject, const PathEntry& unwanted) {
  std::vector<std::string> kept;
  for (const PathEntry& entry : subject.environment.search_path) {
    if (entry.origin == PathOrigin::python_path && &entry != &unwanted) kept.push_back(entry.path);
  }
  return kept.empty() ? "unset PYTHONPATH" : "export PYTHONPATH=" + shell_quote(join(kept, ":"));
}

Advice advise(const Subject& subject, const Rivals& rivals, const Distribution* winner) {
  if (rivals.winners_entry == nullptr)
    return {"Rename " + rivals.winners_path() + ", or start Python from another folder.", {}};
  switch (rivals.winners_entry->origin) {
    case PathOrigin::python_path:
      return {"Take " + rivals.winners_entry->path + " out of PYTHONPATH:",
              python_path_without(subject, *rivals.winners_entry)};
    case PathOrigin::user_site:
      return {"Keep the packages of your home folder out of this environment:", "export PYTHONNOUSERSITE=1"};
    default: break;
  }
  if (winner == nullptr) return {"Remove " + rivals.winners_path() + ", which no package installed.", {}};
  return {{}, uninstall_command(subject.environment, {&winner->name, 1})};
}

Finding describe(const Subject& subject, const Rivals& rivals, const Finding& symptom) {
  const Distribution* winner = owner_of(subject.environment, rivals.winner.file);
  const Distribution* loser = owner_of(subject.environment, rivals.loser.file);
  const bool is_standard = imports::is_in_standard_library(subject.environment.python, rivals.loser.file);
  const std::string installed = loser != nullptr ? loser->label() : rivals.losers_path();
  const std::string hidden = is_standard ? "Python's own " + rivals.name : installed;
  const std::string& path = rivals.winners_path();
  Finding finding{
      .code = Code::shadowed_package,
      .title = (winner != nullptr ? winner->label() + " in " + std::string(parent_path(path)) : path) +
               " is imported in place of " + hidden + ", which would work",
      .chain = symptom.chain,
      .evidence = {{"as a result", symptom.title}, {"imported", rivals.winner.file}, {"hidden", rivals.loser.file}},
      .advice = {advise(subject, rivals, winner)},
      .need = symptom.need,
      .cause = path};
  add_packages(finding, {winner, is_standard ? nullptr : loser});
  for (const std::string& name : symptom.packages) {
    add_packages(finding, {subject.environment.find_distribution(name)});
  }
  return finding;
}

}  // namespace

std::optional<Finding> find_shadowing(const Inquiry& inquiry, const Entry& entry, const imports::Process& process,
                                      const imports::Failure& failure, const Finding& symptom) {
  // Each try is a whole check.
  constexpr size_t most_tries = 3;
  const Subject& subject = inquiry.subject;
  std::vector<Rivals> all = list_rivals(subject, entry, process, failure, symptom);
  all.resize(std::min(all.size(), most_tries));
  for (const Rivals& rivals : all) {
    std::vector<std::string> hidden{rivals.winners_path()};
    const Distribution* owner =
        rivals.winners_entry != nullptr ? owner_of(subject.environment, rivals.winner.file) : nullptr;
    if (owner != nullptr) hidden.push_back(owner->info_path);
    if (works_without(subject, entry, hidden)) return describe(subject, rivals, symptom);
  }
  // A package that was installed elsewhere brings its dependencies, and they may have to go with it.
  const PathEntry* foreign = all.empty() ? nullptr : all.front().winners_entry;
  const bool is_foreign =
      foreign != nullptr && (foreign->origin == PathOrigin::python_path || foreign->origin == PathOrigin::user_site);
  if (is_foreign && works_without(subject, entry, {foreign->path})) return describe(subject, all.front(), symptom);
  return std::nullopt;
}

}  // namespace kilter
