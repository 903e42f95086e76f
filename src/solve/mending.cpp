// What an attempt does about each fault: it changes files, supposes a library, learns a fact, or gives up.

#include <algorithm>

#include "checks/accelerators/gpu_code.h"
#include "checks/library_table.h"
#include "checks/requirements.h"
#include "environment/advice.h"
#include "solve/accelerators.h"
#include "solve/attempt.h"
#include "support/text.h"

namespace kilter {
namespace {

/// For one kind of fault in one package. Where other releases cannot be judged from afar, each costs a download.
constexpr int most_tries = 8;

/// Faults of the shell, the machine or the user's own code.
bool lies_outside_packages(const Goal& goal, const Finding& finding) {
  const auto sets_variables = [](const Advice& advice) { return !advice.variables.empty(); };
  const bool is_of_layout = finding.code == Code::shadowed_package || finding.code == Code::shadowed_library;
  return finding.code == Code::import_order || finding.code == Code::jit_toolchain ||
         finding.code == Code::cpu_only_build || std::ranges::any_of(finding.advice, sets_variables) ||
         (is_of_layout && goal.purpose != Goal::Purpose::lock);
}

bool is_system_library(std::string_view soname) {
  const KnownLibrary known = look_up_library(soname);
  return known.wheels.empty() && (known.from_driver || !known.debian.empty());
}

bool lacks_system_library(const Finding& finding) {
  return finding.code == Code::missing_library && finding.need && is_system_library(finding.need->what);
}

/// The environment that a lock is checked in will be gone, and installing in it mends nothing.
void forget_place(Finding& finding, const Environment& blank) {
  const auto move = [&](std::string& text) { text = replace_all(text, blank.python.prefix, ".venv"); };
  std::erase_if(finding.advice, [&](const Advice& one) { return contains(one.command, blank.python.executable); });
  const std::string site = installation_site(blank).value_or("") + '/';
  for (Step& step : finding.chain) step.file = replace_all(step.file, site, "");
  for (Evidence& evidence : finding.evidence) move(evidence.text);
  for (Advice& advice : finding.advice) {
    move(advice.command);
    for (auto& [name, value] : advice.variables) move(value);
  }
}

bool have_same_versions(const Solution& one, const Solution& other, std::span<const std::string> names) {
  return std::ranges::all_of(names, [&](const std::string& name) {
    const Release* left = find_release(one, name);
    const Release* right = find_release(other, name);
    return left == nullptr || right == nullptr ? left == right : left->version == right->version;
  });
}

}  // namespace

void Attempt::give_up(const Fault& fault) {
  const bool is_fix = goal_.purpose == Goal::Purpose::fix;
  const bool is_excused = fault.weight == Fault::Weight::optional || lies_outside_packages(goal_, fault.finding);
  const bool is_fatal = is_fix ? fault.weight == Fault::Weight::regression : !is_excused;
  if (is_fatal) {
    if (!obstacle_) obstacle_ = Fact{.fault = fault, .reason = fault.finding.title};
    return;
  }
  obstacle_.reset();
  left_.push_back(fault.finding);
  if (!is_fix) left_.back().severity = Severity::warning;
  if (blank_) forget_place(left_.back(), *blank_);
}

bool Attempt::reinstall(const Distribution* distribution) {
  if (distribution == nullptr || installed_.is_fixed(distribution->name)) return false;
  if (find_release(repairs_.incoming, distribution->name) != nullptr) return false;
  const auto release = resolver_.look_up(distribution->name + "==" + distribution->version, Building::if_needed);
  if (release && *release) repairs_.incoming.push_back(**release);
  return release && *release;
}

bool Attempt::mend_files(const Finding& finding, const Subject& subject) {
  if (existing_ == nullptr) return false;
  const Environment& environment = existing_->subject.environment;
  const Need& need = *finding.need;
  if (need.provider.empty()) return !installed_.is_fixed(need.asker) && repairs_.stale.insert(need.what).second;
  const Distribution* loser = environment.find_distribution(need.provider);
  if (finding.code != Code::overwritten_files || finding.packages.size() < 2) return reinstall(loser);
  const Distribution* winner = environment.find_distribution(finding.packages[1]);
  // The copy that lost would have worked, unless it was put back already and the two only changed places.
  if (winner == nullptr || find_release(repairs_.incoming, winner->name) == nullptr) return reinstall(loser);
  for (const auto& [spare, kept] : {std::pair(loser, winner), std::pair(winner, loser)}) {
    if (spare == nullptr || installed_.is_fixed(spare->name) || is_required(subject.environment, spare->name)) continue;
    reinstall(kept);
    return repairs_.removed.insert(spare->name).second;
  }
  return false;
}

/// The check goes on as if the system had it, and with it each further library that the system would have to have.
bool Attempt::suppose_system_library(const Fault& fault, const Subject& subject) {
  if (!system_libraries_.insert(fault.finding.need->what).second) return false;
  if (!fault.entry) return true;
  const Machine supposed = machine_to_check_on();
  const Inquiry inquiry(subject.tree, supposed, subject.environment, workers_);
  LinkMap here(subject.libraries, subject.environment.python.executable);
  imports::Process process(inquiry.world, fault.entry->folder);
  fault.entry->run(inquiry, process);
  for (const std::string_view path : process.link_map().paths()) {
    for (const std::string& soname : needed_by(inquiry.subject, path)) {
      const std::optional<LoadedLibrary> found = process.link_map().find(soname);
      const bool is_brought = found && found->file.path.starts_with('/');
      if (!is_brought && is_system_library(soname) && here.candidates(soname).empty()) system_libraries_.insert(soname);
    }
  }
  return true;
}

Result<bool> Attempt::mend_by_releases(const Fault& fault, const Finds& finds) {
  const Finding& finding = fault.finding;
  if (++tries_[{finding.code, finding.need ? finding.need->asker : ""}] > most_tries) return false;
  obstacle_ = learn(finds, fault);
  if (!obstacle_) return false;
  Fact& fact = *obstacle_;
  Result<bool> is_added = chooser_.add(fact);
  // That there is no solution must not rest on a release that was not read.
  if (is_added == false && fault.weight != Fault::Weight::optional && read_the_rest(finds, fact))
    is_added = chooser_.add(fact);
  if (is_added == true) obstacle_.reset();
  return is_added;
}

Result<bool> Attempt::mend(const Fault& fault, const Finds& finds) {
  const Finding& finding = fault.finding;
  const bool is_fix = goal_.purpose == Goal::Purpose::fix;
  if (finding.need && finding.need->kind == Need::Kind::file) return mend_files(finding, *finds.subject);
  if (lacks_system_library(finding)) return !is_fix && suppose_system_library(fault, *finds.subject);
  if (const auto fact = is_fix ? add_accelerator(resolver_.machine(), fault) : std::nullopt) {
    return ++tries_[{finding.code, fact->requirement}] == 1 ? chooser_.add(*fact) : false;
  }
  if (lies_outside_packages(goal_, finding)) return false;
  if (finding.code == Code::overwritten_files && finding.need) {
    for (const std::string& name : finding.packages) {
      if (find_release(chooser_.current(), name) == nullptr && !installed_.is_fixed(name))
        return displaced_.insert(name).second;
    }
  }
  return mend_by_releases(fault, finds);
}

Result<bool> Attempt::mend_all(std::span<const Fault> faults, const Subject* subject) {
  const Solution examined = everything();
  const Finds finds{resolver_, goal_, examined, subject};
  bool has_mended = false;
  for (const Fault& fault : faults) {
    // What has moved since needs a new look. That the wheel is unfit for the machine stays true, and is known now.
    const bool is_stale = !have_same_versions(examined, everything(), fault.finding.packages);
    if (subject != nullptr ? is_stale
                           : is_stale && fault.finding.packages.front() != faults.front().finding.packages.front())
      continue;
    const Result<bool> mended = mend(fault, finds);
    if (!mended) return tl::unexpected(mended.error());
    // Mending another may have mended this one too.
    if (!*mended && has_mended && subject != nullptr) obstacle_.reset();
    if (!*mended && (!has_mended || subject == nullptr)) give_up(fault);
    if (obstacle_) break;
    has_mended |= *mended;
  }
  return has_mended;
}

}  // namespace kilter
