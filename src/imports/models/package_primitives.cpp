#include <algorithm>
#include <array>

#include "imports/evaluation/calls.h"
#include "imports/models/catalogue.h"
#include "imports/modules/registry.h"
#include "imports/modules/search.h"
#include "packaging/requirement.h"
#include "support/text.h"

namespace kilter::imports {
namespace {

/// Whether a folder that checked code put on `sys.path`, or the working directory, may hold metadata for `name`.
bool may_be_elsewhere(const State& state, std::string_view name) {
  const Sequence* search_path = sys_list(state, "path"_name);
  if (search_path == nullptr || search_path->open) return true;
  const std::string wanted = normalize_name(name);
  return std::ranges::any_of(search_path->items(), [&](Value entry) {
    if (!entry.is_string()) return true;
    const auto& known = state.world.environment.search_path;
    if (std::ranges::find(known, entry.view(), &PathEntry::path) != known.end()) return false;
    const Directory* listing = state.world.tree.list(absolute_path(state, entry.view()));
    return listing != nullptr && std::ranges::any_of(listing->entries(), [&](const DirectoryEntry& file) {
             return file.name.ends_with("-info") && normalize_name(file.name).starts_with(wanted + "-");
           });
  });
}

Value describe(State& state, const Distribution& distribution) {
  Heap& heap = state.heap;
  const Result<Metadata>& metadata = distribution.metadata();
  const std::string& version = metadata ? metadata->version : distribution.version;
  const FactId fact = state.facts.observe(Observation::Kind::distribution, distribution.name, version);
  return heap.tuple({heap.string(metadata ? metadata->name : distribution.name),
                     state.facts.tag(heap.string(version), fact), heap.string(distribution.site),
                     heap.string(distribution.info_path),
                     metadata ? heap.strings(metadata->requirement_lines) : unknown()});
}

/// Its name, version, site, metadata folder and requirements. None if it is not installed.
Value find_distribution(Call& call) {
  State& state = call.state;
  if (!call[0].is_string()) return unknown();
  if (const Distribution* found = state.world.environment.find_distribution(call[0].view()))
    return describe(state, *found);
  if (may_be_elsewhere(state, call[0].view())) return unknown();
  return state.facts.tag(none(), state.facts.observe(Observation::Kind::distribution, normalize_name(call[0].view())));
}

/// The name, value, module, attribute and distribution of each entry point of a group.
Value entry_points(Call& call) {
  if (!call[0].is_string()) return unknown();
  Heap& heap = call.state.heap;
  const Environment& environment = call.state.world.environment;
  const Value found = heap.list();
  for (const auto& distribution : environment.distributions) {
    for (const EntryPoint& entry : distribution->entry_points()) {
      if (entry.group != call[0].view() || environment.find_distribution(distribution->name) != distribution.get())
        continue;
      heap.append(*found.sequence,
                  heap.strings(std::array{entry.name, entry.value, entry.module, entry.attribute, distribution->name},
                               Kind::tuple));
    }
  }
  ++call.state.progress;
  return found;
}

/// The names of the distributions that provide a top-level module.
Value providers(Call& call) {
  if (!call[0].is_string()) return unknown();
  const Environment& environment = call.state.world.environment;
  const Value names = call.state.heap.list();
  const auto add_if_provider = [&](const Distribution& distribution) {
    const auto is_wanted = [&](const std::string& module) { return before(module, '.') == call[0].view(); };
    if (!distribution.is_visible() || std::ranges::none_of(distribution.top_level_modules(), is_wanted)) return;
    call.state.heap.append(*names.sequence, describe(call.state, distribution).sequence->data[0]);
  };
  // Asking every distribution means reading every list of files, so a namesake is taken to be the only provider.
  if (const Distribution* namesake = environment.find_distribution(call[0].view())) add_if_provider(*namesake);
  if (names.sequence->size > 0) return names;
  for (const auto& distribution : environment.distributions) add_if_provider(*distribution);
  return names;
}

std::optional<Version> version_in(Value text) {
  text = unwrapped(text);
  return text.is_string() ? Version::parse(text.view()) : std::nullopt;
}

/// Its normal form, release, whether it is a pre-release, local part, public form and base form. None if invalid.
Value parse_version(Call& call) {
  Heap& heap = call.state.heap;
  const std::optional<Version> version = version_in(call[0]);
  if (!version) return unwrapped(call[0]).is_string() ? none() : unknown(Value::not_none);
  const Value release = heap.sequence(Kind::tuple);
  for (const uint64_t part : version->release) heap.append(*release.sequence, integer(static_cast<int64_t>(part)));
  return heap.tuple({heap.string(version->text()), release, boolean(version->is_prerelease()),
                     version->local.empty() ? none() : heap.string(version->local),
                     heap.string(version->public_version().text()), heap.string(version->base_version().text())});
}

Value compare_versions(Call& call) {
  const std::optional<Version> left = version_in(call[0]);
  const std::optional<Version> right = version_in(call[1]);
  if (!left || !right) return unknown(Value::not_none);
  return integer(static_cast<int>(*left > *right) - static_cast<int>(*left < *right));
}

/// Whether specifiers accept a version, and pre-releases if the third argument is true.
Value accepts_version(Call& call) {
  const std::optional<SpecifierSet> specifiers =
      call[0].is_string() ? SpecifierSet::parse(call[0].view()) : std::nullopt;
  const std::optional<Version> version = version_in(call[1]);
  const bool accepts_prereleases = call[2].is_integer() && call[2].integer != 0;
  // The default for pre-releases differs between releases of `packaging`.
  if (!specifiers || !version || (version->is_prerelease() && !accepts_prereleases)) return boolean(Truth::unknown);
  return boolean(specifiers->contains(*version));
}

/// Its name as written, its specifiers, and whether it has a marker.
Value parse_requirement(Call& call) {
  const Result<Requirement> requirement = call[0].is_string() ? Requirement::parse(call[0].view()) : fail("");
  if (!requirement) return unknown(Value::not_none);
  Heap& heap = call.state.heap;
  return heap.tuple({heap.string(trim(call[0].view()).substr(0, trim(call[0].view()).find_first_of(" [(<>=!~;@"))),
                     heap.string(requirement->specifiers.text()), boolean(requirement->marker.has_value())});
}

constexpr std::array natives = std::to_array<Native>({
    {"find_distribution", find_distribution},
    {"entry_points", entry_points},
    {"providers", providers},
    {"parse_version", parse_version},
    {"compare_versions", compare_versions},
    {"accepts_version", accepts_version},
    {"parse_requirement", parse_requirement},
});

}  // namespace

std::span<const Native> package_primitives() { return natives; }

}  // namespace kilter::imports
