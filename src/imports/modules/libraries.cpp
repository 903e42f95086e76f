#include "imports/modules/libraries.h"

#include <dlfcn.h>

#include "files/path.h"
#include "imports/evaluation/budget.h"
#include "imports/evaluation/exceptions.h"
#include "imports/evaluation/mutation.h"
#include "imports/modules/importing.h"
#include "imports/modules/replay.h"
#include "imports/modules/running.h"
#include "imports/rules/conflicts.h"
#include "imports/rules/numpy_abi.h"
#include "loader/extension_facts.h"
#include "support/scoped.h"
#include "support/text.h"

namespace kilter::imports {
namespace {

/// Whether a library that was loaded under an unknown name, or from another folder, might have met the need.
bool may_be_preloaded(const State& state, const LoadFailure& failure) {
  if (failure.fault != LoadFault::not_found && failure.fault != LoadFault::undefined_symbol) return false;
  const auto& packages = state.run.unknown_loads;
  return packages.contains(state.checked_package()) || packages.contains(hash_text(state.active.module->top_package()));
}

/// Cython keeps the name of each module that it imports as a string. Some are imported only inside functions.
Value import_named_modules(State& state, const Module& module) {
  const UncertainPath uncertain(state);
  const std::string_view own_package = module.name->text.substr(0, module.name->text.rfind('.'));
  for (const std::string& spelling : extension_facts(state.world.libraries, module.file).dotted_names) {
    const std::string name = resolve_relative(spelling, own_package);
    // Another package that is named here is mostly an optional one, and far too costly to follow on a guess.
    const std::string_view package = before(name, '.');
    if (package != module.top_package() && state.modules->get(hash_text(package)).module() == nullptr) continue;
    if (!module_file_exists(state, name)) continue;
    if (import_module(state, name).raised() && !drop_exception(state)) return raised();
  }
  return none();
}

/// mypyc leaves the source beside what it compiled, and that tells what the module imports.
Value run_compiled_source(State& state, Module& module) {
  const std::string path =
      join_path(parent_path(module.file), std::string(before(base_name(module.file), '.')) + ".py");
  if (state.world.tree.kind(path) != FileKind::file) return none();
  const UncertainPath uncertain(state);
  const bool has_raised = run_source(state, module, state.world.sources.file(path)).raised();
  return has_raised && !drop_exception(state) ? raised() : none();
}

}  // namespace

tl::expected<std::string_view, LoadFailure> open_library(State& state, std::string_view name, LoadMode mode) {
  if (!state.world.loads_libraries) return name;
  // ctypes is the only caller that gives a bare name, and its own RPATH then counts.
  const Module* ctypes = contains(name, "/") ? nullptr : state.modules->get("_ctypes"_hash).module();
  return state.run.link_map->open(name, mode, ctypes != nullptr ? std::string_view(ctypes->file) : std::string_view());
}

Value load_library(State& state, std::string_view name, int flags, Class* error) {
  const LoadMode mode{(flags & RTLD_GLOBAL) != 0, (flags & RTLD_NOW) == 0, (flags & RTLD_NOLOAD) != 0};
  auto loaded = open_library(state, name, mode);
  note_progress(state);
  if (!mode.only_if_loaded) {
    record_event(state, {.kind = Event::Kind::load,
                         .succeeded = loaded.has_value(),
                         .global = mode.global,
                         .lazy = mode.lazy,
                         .name = state.heap.name(name)});
  }
  if (loaded) return state.heap.string(*loaded);
  if (may_be_preloaded(state, loaded.error())) {
    state.run.outcome.needs_fresh_process |= error == state.types.import_error;
    return state.risky(risk::anything, Value::truthy | Value::not_none);
  }
  const auto failure = std::make_shared<const LoadFailure>(std::move(loaded.error()));
  return raise_proven(
      state, failure->crashes() ? state.types.crash : error,
      {.kind = Failure::Kind::load, .message = failure->message, .file = std::string(name), .load = failure});
}

Value run_extension(State& state, Module& module) {
  module.origin = Module::Origin::extension;
  state.heap.borrow(*module.attributes, &module);
  if (load_library(state, module.file, state.run.dlopen_flags, state.types.import_error).raised()) return raised();
  if (module.is_standard || !state.world.loads_libraries) return none();
  if (std::optional<Failure> crash = find_conflict(state, module)) {
    return raise_proven(state, state.types.crash, std::move(*crash));
  }
  const Scoped risks(state.active.risks);
  if (const std::string& runtime = extension_facts(state.world.libraries, module.file).runtime_module;
      !runtime.empty()) {
    if (import_module(state, runtime).raised()) return raised();
    if (runtime.ends_with("__mypyc")) return run_compiled_source(state, module);
  }
  return check_numpy_abi(state, module).raised() ? raised() : import_named_modules(state, module);
}

}  // namespace kilter::imports
