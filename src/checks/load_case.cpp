#include "checks/load_case.h"

#include <algorithm>

#include "checks/file_blame.h"
#include "elf/demangle.h"
#include "files/path.h"
#include "loader/library.h"
#include "support/text.h"

namespace kilter {
namespace {

/// Searching the text of a list of files is far cheaper than parsing it.
bool may_mention(const Distribution& distribution, std::string_view text) {
  if (distribution.format == DistributionFormat::egg_info) return true;
  if (!distribution.is_from_conda()) return contains(distribution.read_info("RECORD"), text);
  const auto record = distribution.tree().read(distribution.conda_record);
  return record && contains(*record, text);
}

Need::Kind kind_of_need(LoadFault fault) {
  switch (fault) {
    case LoadFault::undefined_symbol: return Need::Kind::symbol;
    case LoadFault::missing_version: return Need::Kind::symbol_version;
    default: return Need::Kind::library;
  }
}

}  // namespace

LoadCase::LoadCase(const Subject& checked, const LoadFailure& failed)
    : subject(checked),
      failure(failed),
      process(*failed.process),
      asker(failed.requesters.empty() ? "" : failed.requesters.back()),
      asker_owner(owner(asker)) {}

const Distribution* LoadCase::owner(std::string_view path) const { return owner_of(subject.environment, path); }

const SymbolTable* LoadCase::symbols(std::string_view path) const {
  const Library* library = subject.libraries.libraries().at(path).library;
  return library != nullptr ? &library->symbols() : nullptr;
}

std::string LoadCase::short_path(std::string_view path) const {
  std::string_view shortest = path;
  for (const PathEntry& entry : subject.environment.search_path) {
    if (path.size() > entry.path.size() && is_within(path, entry.path) &&
        path.size() - entry.path.size() <= shortest.size()) {
      shortest = path.substr(entry.path.size() + 1);
    }
  }
  return std::string(shortest);
}

std::string LoadCase::label(std::string_view path) const {
  const Distribution* distribution = owner(path);
  return distribution != nullptr ? distribution->label() : std::string(base_name(path));
}

std::string LoadCase::needed_text() const {
  if (failure.fault == LoadFault::undefined_symbol) return demangle(failure.needed);
  return std::string(base_name(failure.needed));
}

std::vector<LoadedLibrary> LoadCase::dependencies() const {
  std::vector<LoadedLibrary> found;
  const auto add_needs_of = [&](const std::vector<std::string_view>& paths) {
    for (const std::string_view path : paths) {
      const auto is_known = [&](const LoadedLibrary& library) { return library.file.path == path; };
      if (path == asker || std::ranges::any_of(found, is_known)) continue;
      if (auto library = process.find(path)) found.push_back(std::move(*library));
    }
  };
  if (const auto root = process.find(asker)) add_needs_of(root->dependencies);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows, and so each element's paths are copied
  for (size_t next = 0; next < found.size(); ++next) add_needs_of(std::vector(found[next].dependencies));
  return found;
}

std::vector<ListedCopy> LoadCase::listed_copies(std::string_view prefix) const {
  std::vector<ListedCopy> copies;
  for (const auto& distribution : subject.environment.distributions) {
    if (!may_mention(*distribution, prefix)) continue;
    for (const RecordedFile& file : distribution->files()) {
      if (base_name(file.path).starts_with(prefix)) copies.push_back({distribution.get(), distribution->path_of(file)});
    }
  }
  return copies;
}

const Requirement* LoadCase::declared(std::string_view name) const {
  if (asker_owner == nullptr) return nullptr;
  const MarkerValues values = subject.environment.marker_values();
  const auto requirements = asker_owner->requirements();
  const auto found = std::ranges::find_if(
      requirements, [&](const Requirement& one) { return one.name == name && one.applies(values); });
  return found != requirements.end() ? &*found : nullptr;
}

Finding LoadCase::begin(Code code, std::string title) const {
  Finding finding{.code = code, .title = std::move(title)};
  for (size_t i = 0; i < failure.requesters.size(); ++i) {
    const bool is_last = i + 1 == failure.requesters.size();
    finding.chain.push_back(
        {failure.requesters[i], 0, is_last ? "fails to load" : "loads " + short_path(failure.requesters[i + 1])});
  }
  std::string needed = needed_text();
  if (failure.missing_symbols.size() > 1) {
    needed += ", and " + std::to_string(failure.missing_symbols.size() - 1) + " more";
  }
  finding.evidence.push_back({"it needs", std::move(needed)});
  finding.need = Need{.kind = kind_of_need(failure.fault),
                      .what = failure.needed,
                      .asker = asker_owner != nullptr ? asker_owner->name : "",
                      .asking_file = std::string(asker)};
  for (const MissingSymbol& symbol : failure.missing_symbols) finding.need->symbols.push_back(symbol.name);
  finding.cause = failure.needed;
  add_packages(finding, {asker_owner});
  return finding;
}

void LoadCase::name_provider(Finding& finding, std::string_view path) const {
  const Distribution* provider = owner(path);
  add_packages(finding, {provider});
  // Conda splits a project in two, and users know libtorch by the Python package that loads it.
  if (const auto loaded = process.find(path); loaded && provider != nullptr && provider->is_conda_only()) {
    add_packages(finding, {owner(loaded->opened_with)});
  }
  if (finding.need) {
    if (finding.need->kind != Need::Kind::library) finding.need->within = base_name(path);
    if (provider != nullptr) finding.need->provider = provider->name;
  }
  finding.cause = asker_label() + " needs " + label(path);
}

std::optional<Finding> LoadCase::blame(std::string_view path) const {
  std::optional<Finding> blamed = path.empty() ? std::nullopt : blame_file(subject, path);
  if (!blamed) return std::nullopt;
  Finding symptom = begin(blamed->code, {});
  blamed->chain = std::move(symptom.chain);
  blamed->evidence.insert(blamed->evidence.begin(), symptom.evidence.begin(), symptom.evidence.end());
  if (!blamed->need) blamed->need = std::move(symptom.need);
  add_packages(*blamed, {asker_owner});
  return blamed;
}

}  // namespace kilter
