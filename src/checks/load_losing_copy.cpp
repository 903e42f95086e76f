#include <fmt/core.h>

#include <algorithm>

#include "checks/load_case.h"
#include "checks/variable_advice.h"
#include "files/path.h"
#include "support/text.h"

// A missing symbol is only a symptom when a copy of the library that has it is installed, and lost to another. Each
// diagnosis here opens the losing copy and proves that it has what is needed.

namespace kilter {
namespace {

bool has_version(const SymbolTable& symbols, std::string_view name) {
  return std::ranges::count(symbols.defined_versions(), name, &SymbolVersion::name) != 0;
}

/// Whether the file at `path` has what the asker needs.
bool provides(const LoadCase& load, std::string_view path) {
  const SymbolTable* symbols = load.symbols(path);
  if (symbols == nullptr) return false;
  if (load.failure.fault == LoadFault::missing_version) return has_version(*symbols, load.failure.needed);
  if (load.failure.fault != LoadFault::undefined_symbol) return true;
  // Other libraries of the same package may have the rest.
  const MissingSymbol& missing = load.failure.missing_symbols.front();
  return symbols->defines(missing.name) && (missing.version.empty() || has_version(*symbols, missing.version));
}

/// Whether the file at `path`, in the asker's place, would not have this need.
bool does_without(const LoadCase& load, std::string_view path) {
  const SymbolTable* symbols = load.symbols(path);
  if (symbols == nullptr) return false;
  const auto asks_version = [&](const VersionNeed& need) {
    return std::ranges::count(need.versions, load.failure.needed, &SymbolVersion::name) != 0;
  };
  const auto asks_symbol = [&](uint32_t index) { return symbols->name(index) == load.failure.needed; };
  return std::ranges::none_of(symbols->version_needs(), asks_version) &&
         std::ranges::none_of(symbols->required(), asks_symbol);
}

bool is_forced(const Candidate& file) { return !variable_behind(file).empty(); }

/// The name by which dependents ask for a library, which a preloaded one was not opened by.
std::string_view needed_name(const LoadCase& load, const LoadedLibrary& library) {
  if (const SymbolTable* symbols = load.symbols(library.file.path); symbols != nullptr && !symbols->soname().empty()) {
    return symbols->soname();
  }
  return base_name(library.name);
}

Finding begin_contest(const LoadCase& load, Code code, std::string title, std::string_view winner,
                      std::string_view loser) {
  Finding finding = load.begin(code, std::move(title));
  load.name_provider(finding, loser);
  add_packages(finding, {load.owner(winner)});
  finding.cause = winner;
  finding.evidence.push_back({"this copy loads", std::string(winner)});
  finding.evidence.push_back({"this would work", std::string(loser)});
  return finding;
}

Finding shadowed_library(const LoadCase& load, const Candidate& winner, std::string_view loser) {
  std::string reason = is_forced(winner) ? variable_behind(winner) : "the system's search path";
  if (!winner.through.empty()) reason = "the search path built into " + load.short_path(winner.through);
  const std::string victim = winner.path == load.asker ? "this environment" : load.asker_label();
  Finding finding = begin_contest(
      load, Code::shadowed_library,
      fmt::format("{} gets the wrong copy of the library {}, because of {}", victim, base_name(winner.path), reason),
      winner.path, loser);
  finding.advice.push_back(preference_advice(load.subject.machine, winner, loser));
  return finding;
}

Finding import_order(const LoadCase& load, const LoadedLibrary& winner, std::string_view loser) {
  const std::string earlier = load.label(winner.opened_with);
  Finding finding = begin_contest(load, Code::import_order,
                                  fmt::format("{} has already loaded a copy of the library {} that {} cannot use",
                                              earlier, base_name(winner.file.path), load.asker_label()),
                                  winner.file.path, loser);
  add_packages(finding, {load.owner(winner.opened_with)});
  finding.evidence.push_back({"loaded first by", load.short_path(winner.opened_with)});
  finding.advice.push_back({fmt::format("Import {} before {}.", load.label(load.failure.requesters[0]), earlier), {}});
  finding.advice.push_back(preference_advice(load.subject.machine, winner.file, loser));
  return finding;
}

/// The same distribution is installed twice, and the one that Python does not import would have worked.
std::optional<Finding> find_hidden_package(const LoadCase& load, std::string_view winner) {
  const auto& distributions = load.subject.environment.distributions;
  for (const auto& hidden : distributions) {
    const Distribution* visible = load.subject.environment.find_distribution(hidden->name);
    if (visible == nullptr || visible->site == hidden->site || !is_within(winner, visible->site)) continue;
    const std::string loser = hidden->site + std::string(winner.substr(visible->site.size()));
    if (!provides(load, loser) || load.owner(winner) != visible) continue;
    Finding finding = begin_contest(load, Code::shadowed_package,
                                    fmt::format("{} in {} hides {}, which {} needs", visible->label(), visible->site,
                                                hidden->label(), load.asker_label()),
                                    winner, loser);
    finding.cause = visible->info_path;
    if (visible->site == load.subject.environment.user_site) {
      finding.advice.push_back(
          {"Leave out the user's own site-packages:", "export PYTHONNOUSERSITE=1", {{"PYTHONNOUSERSITE", "1"}}});
    } else {
      finding.advice.push_back(
          {fmt::format("Remove {} from {}, or take that folder off Python's path.", visible->name, visible->site), {}});
    }
    return finding;
  }
  return std::nullopt;
}

std::optional<Finding> find_better_provider(const LoadCase& load, const LoadedLibrary& winner) {
  const std::string_view name = needed_name(load, winner);
  const auto works = [&](const Candidate& other) { return !other.passed_over && provides(load, other.path); };

  std::vector<Candidate> others = load.process.candidates(name, load.asker);
  std::erase_if(others, [](const Candidate& other) { return other.passed_over; });
  const bool came_earlier = winner.opened_with != load.failure.requesters[0] &&
                            winner.opened_with != load.process.paths().front() && !is_forced(winner.file);
  if (came_earlier && !others.empty() && works(others.front())) return import_order(load, winner, others.front().path);

  for (const Candidate& other : load.process.candidates(name, winner.requester)) others.push_back(other);
  if (const auto loser = std::ranges::find_if(others, works); loser != others.end()) {
    return shadowed_library(load, winner.file, loser->path);
  }
  // Packages such as torch load their own copy by its path only when the search finds none.
  if (!is_forced(winner.file)) return std::nullopt;
  for (const ListedCopy& copy : load.listed_copies(name)) {
    if (provides(load, copy.path)) return shadowed_library(load, winner.file, copy.path);
  }
  return std::nullopt;
}

/// A variable put a foreign copy of one library among the others of a set that belong together.
std::optional<Finding> find_better_asker(const LoadCase& load) {
  const auto asker = load.process.find(load.asker);
  if (!asker || !is_forced(asker->file)) return std::nullopt;
  for (const Candidate& other : load.process.candidates(asker->name, asker->requester)) {
    if (!other.passed_over && does_without(load, other.path)) return shadowed_library(load, asker->file, other.path);
  }
  return std::nullopt;
}

/// The search ended at a broken file that no package installed, before a sound one.
std::optional<Finding> find_sound_copy(const LoadCase& load) {
  const auto met = load.process.candidates(load.failure.needed, load.asker.empty() ? load.failure.caller : load.asker);
  const auto winner = std::ranges::find(met, load.failure.culprit, &Candidate::path);
  if (winner == met.end() || !is_forced(*winner) || load.owner(winner->path) != nullptr) return std::nullopt;
  const auto loser = std::find_if(
      winner + 1, met.end(), [&](const Candidate& other) { return !other.passed_over && provides(load, other.path); });
  return loser != met.end() ? std::optional(shadowed_library(load, *winner, loser->path)) : std::nullopt;
}

}  // namespace

std::optional<Finding> diagnose_losing_copy(const LoadCase& load) {
  const LoadFault fault = load.failure.fault;
  if (fault == LoadFault::invalid_file || fault == LoadFault::truncated) return find_sound_copy(load);
  for (const LoadedLibrary& library : load.dependencies()) {
    if (fault == LoadFault::missing_version && library.file.path != load.failure.culprit) continue;
    if (auto finding = find_hidden_package(load, library.file.path)) return finding;
    if (auto finding = find_better_provider(load, library)) return finding;
  }
  return find_better_asker(load);
}

}  // namespace kilter
