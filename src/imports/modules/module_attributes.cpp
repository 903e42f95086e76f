#include "imports/modules/module_attributes.h"

#include <algorithm>

#include "imports/evaluation/attributes.h"
#include "imports/evaluation/budget.h"
#include "imports/evaluation/calls.h"
#include "imports/evaluation/exceptions.h"
#include "imports/evaluation/mutation.h"
#include "imports/modules/absence.h"
#include "imports/modules/importing.h"
#include "imports/modules/lazy_index.h"
#include "imports/modules/replay.h"
#include "support/scoped.h"

namespace kilter::imports {
namespace {

Value perhaps_there(State& state, const Module& module) {
  return state.risky(risk::attribute_error, Value::maybe | (module.is_standard ? Value::standard : 0));
}

Failure missing_name(const Module& module, const Name* name) {
  return {.kind = Failure::Kind::missing_name,
          .name = std::string(name->text),
          .module = std::string(module.name->text),
          .file = module.file};
}

/// The module's own `__getattr__`, or else its class's, bound to it.
Value lookup_hook(State& state, Module& module) {
  const Value own = module.attributes->get("__getattr__"_hash);
  if (!own.is_marker()) return own.plain();
  const Value inherited = special_method(value_of(&module), "__getattr__"_name);
  return inherited.is_absent() ? inherited : bind(state, inherited, value_of(&module), module.type);
}

Value call_hook(State& state, Value hook, const Name* name) {
  // Raising is how a hook says no, so it counts as awaited.
  const Scoped tries(state.active.tries, state.active.tries + 1);
  return call_with(state, hook, {string(name)});
}

/// A release is consistent with itself, so a name that one of its files lacks for another is far more likely to be a
/// gap in the model, unless a file is not the one that was installed.
bool is_own_affair(const State& state, const Module& module) {
  const Module& asker = state.checked_module();
  if (asker.is_users || module.is_users || asker.top_package() != module.top_package()) return false;
  if (module.is_standard || state.active.tries > 0) return true;
  const Environment& environment = state.world.environment;
  // Asking the likely owner saves reading every other's list of files.
  const Distribution* namesake = environment.find_distribution(module.top_package());
  const auto is_as_installed = [&](const Module& one) {
    const RecordedFile* listed = namesake->find_file(one.file);
    return listed != nullptr && listed->size == state.world.tree.stat(one.file).size;
  };
  if (namesake != nullptr && is_as_installed(module) && is_as_installed(asker)) return true;
  const std::vector<Claim> lacking = environment.claims(module.file);
  const std::vector<Claim> asking = environment.claims(asker.file);
  if (lacking.size() != 1 || asking.size() != 1) return lacking.empty() && asking.empty();
  return lacking[0].owner == asking[0].owner;
}

/// Whether the hook has a refusal for this name in particular, as from a table of removed names.
bool refuses_by_name(State& state, Value hook) {
  const Place refusal = state.last_raise;
  const Scoped exception(state.exception, nullptr);
  const UncertainPath uncertain(state);
  const bool refuses_any = call_hook(state, hook, "kilterprobe"_name).raised();
  return refusal.source != nullptr && refuses_any && state.last_raise != refusal;
}

/// Decides whether an exception from the hook proves the name missing.
Value settle_refusal(State& state, Module& module, const Name* name, Value hook) {
  Instance* exception = state.exception;
  if (exception == nullptr || exception->failure != nullptr) return raised();
  const bool is_refusal =
      inherits(exception->type, state.types.attribute_error) || inherits(exception->type, state.types.import_error);
  const bool is_finished = module.status == Module::Status::ready;
  if (!is_refusal || !(proves_absence(state, module, name) || (is_finished && refuses_by_name(state, hook)))) {
    state.exception = nullptr;
    // The hook need not be asked again.
    if (is_finished && module.attributes->open && module.attributes->borrowed != nullptr)
      state.heap.put(*module.attributes, name, unknown(Value::maybe));
    return perhaps_there(state, module);
  }
  if (is_own_affair(state, module)) return raised();
  Failure failure = missing_name(module, name);
  failure.message = describe_exception(*exception);
  exception->failure = &keep_failure(state, std::move(failure));
  return raised();
}

Value ask_hook(State& state, Module& module, const Name* name, Value hook) {
  if (is_dunder(name->text) && hook.is_unknown()) return perhaps_there(state, module);
  // Where the table behind the hook is not known, running the hook would only explore every arm of it.
  if (module.trusts_lazy_index) {
    if (const Value indexed = import_from_index(state, module, name); !indexed.is_absent()) return indexed;
  }
  Activation& active = state.active;
  active.deadline = std::max(active.deadline, std::min(active.steps + lookup_budget, active.last_deadline));
  const uint32_t unfollowed = state.unfollowed_calls;
  state.last_raise = {};
  const Value result = call_hook(state, hook, name);
  if (result.raised()) return settle_refusal(state, module, name, hook);
  if (!result.is_unknown() || module.is_standard) return result.with(hook.is_unknown() ? Value::maybe : 0);
  if (module.trusts_lazy_index) {
    return index_proves_absence(state, module, name) ? absent() : result.with(Value::maybe);
  }
  if (const Value indexed = import_from_index(state, module, name); !indexed.is_absent()) return indexed;
  return result.with(hook.is_unknown() || state.unfollowed_calls != unfollowed ? Value::maybe : 0);
}

/// A lazy module keeps what it has imported, so a later question must replay the import that this read skips.
void replay_lazy_import(State& state, Value value) {
  Module* origin = value.module();
  if (value.is(Kind::class_)) origin = value.class_->module;
  if (value.is(Kind::function)) origin = value.function->globals->owner;
  if (origin != nullptr && origin->imported_in != 0) note_import(state, *origin);
}

bool package_has_extension(const State& state, const Module& module) {
  return std::ranges::any_of(state.run.modules, [&](const Module* other) {
    return other->origin == Module::Origin::extension && other->top_package() == module.top_package();
  });
}

}  // namespace

Value finish_module_attribute(State& state, Module& module, const Name* name, Value stored) {
  if (stored.raised()) return stored;
  const bool is_there = !stored.is_absent() && (!stored.has(Value::maybe) || !module.attributes->get(name).is_marker());
  if (is_there && stored.kind < Kind::function) return stored;
  const Value hook = lookup_hook(state, module);
  if (is_there && !hook.is_absent()) replay_lazy_import(state, stored);
  if (is_there || (!stored.is_absent() && hook.is_absent())) return stored;
  if (!hook.is_absent()) return hook.raised() ? hook : ask_hook(state, module, name, hook);
  return proves_absence(state, module, name) ? absent() : perhaps_there(state, module);
}

Value read_unresolved(State& state, Module& module, const Name* name) {
  // Something that was not followed has imported the submodule, or else this read fails.
  const std::string full_name = std::string(module.name->text).append(".").append(name->text);
  if (module.attributes->find("__path__"_hash) != nullptr && module_file_exists(state, full_name)) {
    const UncertainPath uncertain(state);
    const Value submodule = import_module(state, full_name);
    return submodule.raised() && drop_exception(state) ? unknown() : submodule.plain();
  }
  const bool is_users = state.checked_module().is_users;
  if (is_users && !module.is_standard && module.status == Module::Status::ready &&
      !package_has_extension(state, module)) {
    note_undecided(state, "whether " + std::string(module.name->text) + " has " + std::string(name->text));
  }
  return unknown(module.is_standard ? Value::standard : 0);
}

Value raise_missing_name(State& state, const Module& module, const Name* name, Class* type) {
  Failure failure = missing_name(module, name);
  failure.message = type == state.types.import_error
                        ? "cannot import name '" + failure.name + "' from '" + failure.module + "'"
                        : "module '" + failure.module + "' has no attribute '" + failure.name + "'";
  // The module's own attempt to import it failed, and was forgiven.
  if (const Value unbound = module.attributes->get(name); unbound.is(Kind::unbound)) {
    for (const Failure* caught : state.facts.basis(unbound.fact).caught) failure.cause = caught;
  }
  if (failure.cause == nullptr && is_own_affair(state, module)) return raise_unproven(state, type);
  return raise_proven(state, type, std::move(failure));
}

void note_undecided(State& state, std::string what) {
  std::vector<std::string>& undecided = state.run.outcome.undecided;
  const bool matters = state.checked_module().is_users && state.certain() && state.active.tries == 0;
  if (matters && std::ranges::find(undecided, what) == undecided.end()) undecided.push_back(std::move(what));
}

}  // namespace kilter::imports
