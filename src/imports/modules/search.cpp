#include "imports/modules/search.h"

#include <algorithm>

#include "files/path.h"
#include "files/zip.h"
#include "imports/evaluation/attributes.h"
#include "imports/evaluation/budget.h"
#include "imports/evaluation/calls.h"
#include "imports/evaluation/exceptions.h"
#include "imports/evaluation/items.h"
#include "imports/models/catalogue.h"
#include "imports/modules/registry.h"
#include "support/scoped.h"
#include "support/search.h"
#include "support/text.h"

namespace kilter::imports {
namespace {

/// Calls a function of the importlib model that consults checked code, and reads its answer.
Found ask(State& state, const Name* function, std::initializer_list<Value> arguments) {
  const Scoped risks(state.active.risks);
  const Scoped progress(state.progress);
  note_progress(state);
  const Value spec = call_with(state, model_member(state, "std_importlib", function), arguments);
  if (spec.raised()) {
    const bool is_gap = state.exception != nullptr && state.exception->failure == nullptr;
    return {is_gap && drop_exception(state) ? Found::Kind::unsure : Found::Kind::raised};
  }
  if (spec.is(Kind::none)) return {};
  return {.kind = spec.is(Kind::instance) ? Found::Kind::spec : Found::Kind::unsure, .spec = spec};
}

/// The sorted hashes of the names right below `place`, if that is a zip file or a folder in one.
std::vector<uint64_t> list_zipped_names(const Tree& tree, std::string_view place) {
  std::string_view archive = place;
  while (archive.size() > 1 && tree.kind(archive) == FileKind::missing) archive = parent_path(archive);
  if (tree.kind(archive) != FileKind::file) return {};
  const auto members =
      read_zip_directory(tree.stat(archive).size, [&](ByteRange range) { return tree.read(archive, range); });
  if (!members) return {};
  std::vector<uint64_t> names;
  for (const ZipMember& member : *members) {
    const std::string path = join_path(archive, member.path);
    if (is_within(path, place)) names.push_back(hash_text(before(before(path_below(path, place), '/'), '.')));
  }
  std::ranges::sort(names);
  return names;
}

bool is_zipped(State& state, std::string_view place, std::string_view name) {
  const auto [names, is_new] = state.zipped_names.try_emplace(hash_text(place));
  if (is_new) names.value() = list_zipped_names(state.world.tree, place);
  return std::ranges::binary_search(names->second, hash_text(name));
}

/// An entry of a search path that is no folder may be a token that a hook knows.
Found ask_path_hooks(State& state, const Name* name, Value entry) {
  const Sequence* hooks = sys_list(state, "path_hooks"_name);
  if (hooks == nullptr || hooks->size == 0 || entry.view().starts_with('/')) return {};
  return ask(state, "ask_path_hooks"_name, {entry, string(name)});
}

/// A finder that a package installs serves that package, or new top-level names, and not the inside of another.
bool may_serve(const State& state, Value finder, std::string_view name) {
  const Class* type = finder.is(Kind::instance) ? finder.instance->type : nullptr;
  const Module* package = state.modules->get(hash_text(before(name, '.'))).module();
  if (type == nullptr || type->module == nullptr || package == nullptr || package->origin != Module::Origin::source)
    return true;
  const Module& installer = *type->module;
  // One from a .pth file, as editable installs have, is in a private module of its own.
  return installer.is_users || installer.name->text.starts_with('_') ||
         installer.top_package() == package->top_package();
}

bool is_model_class(Value finder, uint64_t name) {
  return finder.is(Kind::class_) && finder.class_->name->hash == name;
}

/// Most finders are there for one or two names. One that has declined a package's submodules time after time is
/// asked about another only when nothing else has it.
enum class Finders : uint8_t { eager, reluctant };

Found ask_finders(State& state, const Name* name, Value path, Finders which, bool& unsure) {
  constexpr uint32_t most_declined = 4;
  const Sequence* finders = sys_list(state, "meta_path"_name);
  unsure |= finders == nullptr || finders->open;
  bool asked_path = which == Finders::reluctant;
  // A finder may change the list.
  for (uint32_t i = 0; !asked_path || (finders != nullptr && i < finders->size); ++i) {
    const Value finder = finders != nullptr && i < finders->size ? finders->data[i].plain() : absent();
    if (is_model_class(finder, "BuiltinImporter"_hash) || is_model_class(finder, "FrozenImporter"_hash)) continue;
    const bool is_path_finder = finder.is_absent() || is_model_class(finder, "PathFinder"_hash);
    const bool is_counted = finder.is(Kind::instance) && !path.is(Kind::none);
    const uint64_t key = is_counted ? mix_hashes(finder.object->birth, hash_text(before(name->text, '.'))) : 0;
    const bool is_reluctant = is_counted && state.declined[key] >= most_declined;
    if (is_reluctant != (which == Finders::reluctant)) continue;
    asked_path |= is_path_finder;
    Found found =
        is_path_finder ? find_on_path(state, name, path) : ask(state, "ask_finder"_name, {finder, string(name), path});
    if (is_counted) state.declined[key] = found.kind > Found::Kind::unsure ? 0 : state.declined[key] + 1;
    if (found.kind > Found::Kind::unsure) return found;
    unsure |= found.kind == Found::Kind::unsure && (is_path_finder || may_serve(state, finder, name->text));
  }
  return {};
}

}  // namespace

std::string absolute_path(const State& state, std::string_view path) {
  const bool is_normal = path.starts_with('/') && !path.ends_with('/') && !holds_bytes(path, "/..") &&
                         !holds_bytes(path, "/./") && !holds_bytes(path, "//") && !path.ends_with("/.");
  return is_normal ? std::string(path) : normal_path(join_path(state.world.machine.working_directory, path));
}

bool may_have_changed(const State& state, std::string_view path) {
  return std::ranges::any_of(state.run.written_paths, [&](const std::string& made) { return is_within(made, path); });
}

Found find_on_path(State& state, const Name* name, Value path) {
  const World& world = state.world;
  const bool is_top_level = path.is(Kind::none);
  const Sequence* entries = iterate(state, is_top_level ? state.sys->attributes->get("path"_hash) : path);
  if (entries == nullptr) return {Found::Kind::raised};
  // Code that replaces `sys.path` with something unknown nearly always keeps what was in it.
  const bool is_lost = is_top_level && entries->open && entries->size == 0;
  const Sequence& searched = is_lost ? *state.first_search_path : *entries;
  bool unsure = entries->open || (is_top_level && state.generating_packages.contains(state.checked_package()));
  std::vector<std::string> portions;
  for (const Value entry : searched.items()) {
    unsure |= entry.is_unknown();
    if (!entry.is_string()) continue;
    const std::string folder = absolute_path(state, entry.view());
    Located located = locate_module(world.tree, world.environment.python, folder, after_last(name->text, '.'));
    if (!located.has_file() && !state.run.written_paths.empty()) {
      const std::string stem = join_path(folder, after_last(name->text, '.'));
      unsure |= may_have_changed(state, stem) || may_have_changed(state, stem + ".py");
    }
    if (located.kind == Located::Kind::nothing && world.tree.list(folder) == nullptr) {
      if (is_zipped(state, folder, after_last(name->text, '.'))) return {Found::Kind::unsure};
      Found found = ask_path_hooks(state, name, entry);
      if (found.kind == Found::Kind::spec || found.kind == Found::Kind::raised) return found;
      // Any other file may be one that a hook reads.
      unsure |= found.kind == Found::Kind::unsure || world.tree.kind(folder) == FileKind::file;
      continue;
    }
    if (located.kind == Located::Kind::namespace_portion) portions.push_back(located.package_folder);
    if (!located.has_file()) continue;
    Found found{Found::Kind::file, std::move(located)};
    if (!found.located.package_folder.empty()) found.folders = {found.located.package_folder};
    return found;
  }
  if (!portions.empty()) return {.kind = Found::Kind::namespace_, .folders = std::move(portions)};
  return {unsure ? Found::Kind::unsure : Found::Kind::missing};
}

Found find_module(State& state, const Name* name, Value path) {
  if (path.is(Kind::none) && is_builtin_module(state, name->text)) return {Found::Kind::builtin};
  bool unsure = false;
  Found found = ask_finders(state, name, path, Finders::eager, unsure);
  if (found.kind <= Found::Kind::unsure) found = ask_finders(state, name, path, Finders::reluctant, unsure);
  if (found.kind > Found::Kind::unsure) return found;
  // Without the interpreter's own table, a module that the standard library asks for is taken to be built in.
  const bool table_unknown = !state.world.environment.python.builtin_modules && path.is(Kind::none);
  if (table_unknown && (state.frame->is_standard() || is_usually_builtin(name->text))) return {Found::Kind::builtin};
  unsure |= state.unknown_modules.contains(hash_text(before(name->text, '.')));
  return {unsure ? Found::Kind::unsure : Found::Kind::missing};
}

Value spec_of(State& state, const Name* name, const Found& found) {
  switch (found.kind) {
    case Found::Kind::missing:
      return state.facts.tag(none(), state.facts.observe(Observation::Kind::missing_module, name->text));
    case Found::Kind::unsure: return state.risky(risk::import_error);
    case Found::Kind::raised: return raised();
    case Found::Kind::spec: return found.spec;
    default: break;
  }
  Instance* spec = state.heap.instance(state.module_spec);
  Value origin = found.kind == Found::Kind::builtin ? string("built-in"_name) : none();
  if (found.kind == Found::Kind::file) origin = state.heap.string(found.located.file);
  state.heap.put(*spec->attributes, "name"_name, string(name));
  state.heap.put(*spec->attributes, "origin"_name, origin);
  state.heap.put(*spec->attributes, "submodule_search_locations"_name,
                 found.folders.empty() ? none() : state.heap.strings(found.folders));
  return value_of(spec);
}

}  // namespace kilter::imports
