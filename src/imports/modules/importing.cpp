#include "imports/modules/importing.h"

#include <algorithm>

#include "files/path.h"
#include "imports/evaluation/attributes.h"
#include "imports/evaluation/calls.h"
#include "imports/evaluation/exceptions.h"
#include "imports/evaluation/mutation.h"
#include "imports/models/catalogue.h"
#include "imports/modules/registry.h"
#include "imports/modules/replay.h"
#include "imports/modules/running.h"
#include "support/text.h"

namespace kilter::imports {
namespace {

std::string_view parent_name(std::string_view name) {
  const size_t dot = name.rfind('.');
  return dot == std::string_view::npos ? std::string_view() : name.substr(0, dot);
}

Value raise_missing_module(State& state, const Name* name, Value parent) {
  Failure failure{.kind = Failure::Kind::missing_module,
                  .message = "No module named '" + std::string(name->text) + "'",
                  .name = std::string(name->text)};
  if (const Module* package = parent.module()) {
    failure.module = package->name->text;
    failure.file = package->file;
  }
  if (state.active.module->origin == Module::Origin::extension) failure.other_file = state.active.module->file;
  raise_proven(state, state.types.module_not_found_error, std::move(failure));
  state.heap.put(*state.exception->attributes, "name"_name, string(name));
  return raised();
}

/// Raises what a module raised before, as seen from here.
Value raise_again(State& state, Module& module) {
  note_import(state, module);
  auto* exception = state.heap.make<Instance>();
  *exception = *module.exception;
  Failure failure = *exception->failure;
  failure.stack.erase(failure.stack.begin(), std::ranges::find(failure.stack, module.source, &Place::source));
  exception->failure = &keep_failure(state, std::move(failure));
  state.exception = exception;
  return raised();
}

/// Python runs a module that failed again each time. Only a change to the libraries, paths, variables or other
/// modules could make that differ.
bool deserves_retry(const State& state, const Module& module) {
  constexpr uint8_t most_attempts = 2;
  const Failure::Kind kind = module.exception->failure->root().kind;
  if (module.origin == Module::Origin::extension) return true;
  const bool may_pass = kind == Failure::Kind::load || kind == Failure::Kind::missing_module ||
                        kind == Failure::Kind::missing_name || kind == Failure::Kind::raised;
  return may_pass && (module.attempts < most_attempts || state.checked_module().is_users) &&
         module.failed_at_revision != state.revision && module.imported_in == state.run.number;
}

Module* make_found_module(State& state, const Name* name, const Found& found) {
  Module* module = make_module(state, state.types.module, name);
  Dict& attributes = *module->attributes;
  const Value spec = spec_of(state, name, found);
  const bool is_package = !found.folders.empty();
  state.heap.put(attributes, "__spec__"_name, spec);
  state.heap.put(
      attributes, "__loader__"_name,
      found.kind == Found::Kind::file ? value_of(state.heap.instance(state.file_loader)) : standard_object());
  state.heap.put(attributes, "__package__"_name,
                 is_package ? string(name) : state.heap.string(parent_name(name->text)));
  if (is_package)
    state.heap.put(attributes, "__path__"_name, spec.instance->attributes->get("submodule_search_locations"_hash));
  if (found.kind == Found::Kind::builtin) {
    module->origin = Module::Origin::builtin;
    module->is_standard = attributes.open = true;
    return module;
  }
  state.heap.put(attributes, "__file__"_name, spec.instance->attributes->get("origin"_hash));
  module->origin = found.kind == Found::Kind::file ? Module::Origin::source : Module::Origin::namespace_;
  module->file = found.kind == Found::Kind::file ? found.located.file : found.folders.front();
  return module;
}

/// A lazy stand-in that a module puts in its own place takes over its source, and its record.
void adopt_replacement(State& state, Module& module, Value registered) {
  Module* replacement = registered.module();
  if (replacement == nullptr || replacement == &module) return;
  if (replacement->origin == Module::Origin::made_by_code && replacement->source == nullptr) {
    replacement->source = module.source;
    replacement->name = module.name;
    replacement->file = module.file;
    replacement->trusts_lazy_index = module.trusts_lazy_index;
  }
  // Its `__init__` may not have been followed to the end, and these it always copies.
  for (const Name* name : {"__name__"_name, "__path__"_name, "__file__"_name, "__spec__"_name}) {
    const Value own = replacement->attributes->get(name);
    if ((own.is_unknown() || (own.is(Kind::list) && own.sequence->open)) && replacement->source == module.source) {
      state.heap.put(*replacement->attributes, name, module.attributes->get(name));
    }
  }
  replacement->events.push_back({.module = &module});
  replay(state, *replacement, state.certain());
}

/// The standard library's functions are not followed, and they are what fills its tables and sets its variables.
void forget_standard_state(Module& module) {
  for (Dict::Entry& entry : module.attributes->entries()) {
    if (entry.value.is_marker() || !entry.key.is_string() || entry.key.view().starts_with("__")) continue;
    if (entry.value.is(Kind::none)) entry.value = unknown(Value::standard);
    // A test double changes what it is given, as none of the rest does.
    if (module.top_package() == "unittest" && entry.value.module() == nullptr)
      entry.value = unknown(Value::truthy | Value::not_none);
    const bool is_constant = std::ranges::none_of(entry.key.view(), ::islower);
    if (is_constant && entry.value.is_table() && entry.value.dict->live > 0) continue;
    const bool is_plain = entry.value.is_table() && entry.value.dict->role == Dict::Role::plain;
    if (is_plain || (entry.value.is(Kind::list) && entry.value.sequence->size == 0)) entry.value.object->open = true;
  }
}

Value load_found(State& state, const Name* name, const Found& found, Module* parent) {
  Module& module = *make_found_module(state, name, found);
  if (parent != nullptr) module.events.push_back({.module = parent});
  if (parent == nullptr && found.kind != Found::Kind::builtin)
    note_path_used(state, module, parent_path(found.folders.empty() ? module.file : found.folders.front()));
  // A folder of stubs may stand for a submodule that an extension registers.
  if (found.kind == Found::Kind::namespace_) {
    const bool has_stub = state.world.tree.kind(join_path(module.file, "__init__.pyi")) == FileKind::file;
    module.attributes->open = has_stub || (parent != nullptr && !parent->attributes->complete());
  }
  state.heap.put(*state.modules, name, value_of(&module));
  module.model = find_model(state, name->text);
  if (found.kind != Found::Kind::file) {
    note_import(state, module);
  } else if (run_module(state, module).raised()) {
    state.heap.put(*state.modules, name, absent());
    // A cycle may well work when it is entered at another module.
    if (module.exception == nullptr || module.exception->failure->root().kind == Failure::Kind::cycle) return raised();
    Module*& failed = state.failed_modules[name->hash];
    module.attempts = failed != nullptr ? failed->attempts + 1 : 1;
    failed = &module;
    return raised();
  }
  if (module.is_standard) forget_standard_state(module);
  apply_model(state, module);
  const Value registered = state.modules->get(name).or_else(value_of(&module)).plain();
  adopt_replacement(state, module, registered);
  return registered;
}

Value load_spec(State& state, const Name* name, Value spec) {
  const Value loaded = call_with(state, model_member(state, "std_importlib", "load_spec"_name), {spec});
  if (loaded.raised()) {
    const bool is_gap = state.exception != nullptr && state.exception->failure == nullptr;
    return is_gap && drop_exception(state) ? state.risky(risk::import_error) : loaded;
  }
  state.heap.put(*state.modules, name, loaded);
  if (Module* module = loaded.module()) note_import(state, *module);
  return loaded;
}

Value already_imported(State& state, const Name& name, Value entry) {
  if (entry.is(Kind::none) && !entry.has(Value::maybe))
    return raise_missing_module(state, copy_name(state.heap.arena(), name), none());
  if (Module* module = entry.module()) note_import(state, *module);
  return entry.is(Kind::none) ? unknown() : entry.plain();
}

/// For a package whose `__path__` is not known: its own folder, and perhaps others.
Value usual_path(State& state, const Module& package, std::string_view name) {
  std::string folder(package.file.ends_with("/__init__.py") ? parent_path(package.file) : "");
  if (folder.empty() && !contains(name, "."))
    folder = find_on_path(state, state.heap.name(name), none()).located.package_folder;
  return folder.empty() ? unknown() : state.heap.list({state.heap.string(folder), unknown()});
}

Found find_in_parent(State& state, const Name* name, Value parent) {
  if (parent.is_absent()) return find_module(state, name, none());
  const Module* package = parent.module();
  Value recorded = package != nullptr ? package->attributes->get("__path__"_hash) : unknown();
  const bool is_lost = recorded.is_unknown() || (recorded.is(Kind::list) && recorded.sequence->size > 0 &&
                                                 std::ranges::none_of(recorded.sequence->items(), &Value::is_string));
  if (is_lost && package != nullptr) recorded = usual_path(state, *package, parent_name(name->text));
  const bool is_plain =
      package != nullptr && package->type == state.types.module && package->origin == Module::Origin::source;
  const Value path = !recorded.is_absent() || is_plain ? recorded : probe_attribute(state, parent, "__path__"_name);
  if (path.raised()) return {Found::Kind::raised};
  // An extension can register submodules that are no files, and an open module may have been given a path.
  const bool may_define = package == nullptr || package->origin == Module::Origin::extension ||
                          package->attributes->borrowed != nullptr ||
                          state.unknown_modules.contains(hash_text(package->top_package()));
  Found found = path.is_absent() ? Found{} : find_module(state, name, path.is(Kind::none) ? unknown() : path.plain());
  // A namespace package looks for its portions again when the path above it has changed.
  if (found.kind == Found::Kind::missing && package != nullptr && package->origin == Module::Origin::namespace_) {
    const Found anew = find_without_loading(state, package->name);
    if (anew.kind == Found::Kind::raised || anew.kind == Found::Kind::unsure) return {anew.kind};
    if (anew.kind == Found::Kind::namespace_) found = find_on_path(state, name, state.heap.strings(anew.folders));
  }
  if (found.kind == Found::Kind::missing && may_define) found.kind = Found::Kind::unsure;
  return found;
}

}  // namespace

Value run_made_module(State& state, Module& module) {
  const Module* earlier = state.modules->get(module.name).module();
  const Value result = run_module(state, module);
  const Value registered = state.modules->get(module.name);
  if (result.raised() || registered.module() == earlier) return result;
  // A package that is run again has the folder that the import system gave it, however this code spelt that.
  if (earlier != nullptr && earlier->file == module.file)
    state.heap.put(*module.attributes, "__path__"_name, earlier->attributes->get("__path__"_hash));
  adopt_replacement(state, module, registered);
  return result;
}

Found find_without_loading(State& state, const Name* name) {
  const std::string_view package = parent_name(name->text);
  const Value parent = package.empty() ? absent() : import_module(state, package);
  return parent.raised() ? Found{Found::Kind::raised} : find_in_parent(state, name, parent);
}

Value import_module(State& state, std::string_view full_name, IfMissing if_missing) {
  const Name wanted(full_name);
  if (const Value entry = state.modules->get(&wanted); !entry.is_absent())
    return already_imported(state, wanted, entry);
  const std::string_view package = parent_name(full_name);
  const Value parent = package.empty() ? absent() : import_module(state, package);
  if (parent.raised()) return parent;
  if (const Value entry = state.modules->get(&wanted); !entry.is_absent())
    return already_imported(state, wanted, entry);
  if (const auto failed = state.failed_modules.find(wanted.hash); failed != state.failed_modules.end()) {
    if (!deserves_retry(state, *failed->second)) return raise_again(state, *failed->second);
  }

  const Name* name = copy_name(state.heap.arena(), wanted);
  const Found found = find_in_parent(state, name, parent);
  Value module;
  switch (found.kind) {
    case Found::Kind::raised: return raised();
    case Found::Kind::missing:
      return if_missing == IfMissing::raise ? raise_missing_module(state, name, parent) : absent();
    case Found::Kind::unsure: return state.risky(risk::import_error, Value::maybe | Value::truthy | Value::not_none);
    case Found::Kind::spec: module = load_spec(state, name, found.spec); break;
    default: module = load_found(state, name, found, parent.module());
  }
  if (!module.raised() && parent.is(Kind::instance)) {
    state.heap.put(*parent.instance->attributes, state.heap.name(after_last(full_name, '.')), module);
  }
  return module;
}

bool module_file_exists(const State& state, std::string_view name) {
  if (!state.modules->get(hash_text(name)).is_absent()) return true;
  std::string_view known = parent_name(name);
  while (!known.empty() && state.modules->get(hash_text(known)).module() == nullptr) known = parent_name(known);
  if (known.empty()) return false;
  const Value path = state.modules->get(hash_text(known)).instance->attributes->get("__path__"_hash);
  if (!path.is(Kind::list)) return false;
  const World& world = state.world;
  return std::ranges::any_of(path.sequence->items(), [&](Value entry) {
    Located located{.package_folder = entry.is_string() ? std::string(entry.view()) : ""};
    for (const std::string_view part : split(name.substr(known.size() + 1), '.')) {
      if (!located.package_folder.starts_with('/')) return false;
      located = locate_module(world.tree, world.environment.python, located.package_folder, part);
    }
    return located.kind != Located::Kind::nothing;
  });
}

std::string resolve_relative(std::string_view name, std::string_view package) {
  const size_t dots = std::min(name.find_first_not_of('.'), name.size());
  if (dots == 0) return std::string(name);
  for (size_t level = 1; level < dots; ++level) package = parent_name(package);
  if (package.empty()) return {};
  return dots == name.size() ? std::string(package) : std::string(package).append(".").append(name.substr(dots));
}

}  // namespace kilter::imports
