#include "imports/evaluation/effects.h"

#include <algorithm>

#include "imports/evaluation/attributes.h"
#include "imports/evaluation/expressions.h"
#include "imports/evaluation/functions.h"
#include "imports/evaluation/mutation.h"
#include "support/scoped.h"

namespace kilter::imports {
namespace {

using syntax::Node;
using syntax::NodeKind;
using WriteKind = Effects::Write::Kind;

/// An object that an expression leads to, found without running anything.
struct Reached {
  Value value = absent();
  /// The expression leads not to `value` but to something inside it.
  bool inside = false;
};

Reached reach(State& state, const Frame& frame, const Node& node) {
  if (node.is(NodeKind::name)) return {peek_variable(state, frame, node.text)};
  const bool is_element = node.is(NodeKind::subscript) || (node.is(NodeKind::call) && node[0].is(NodeKind::attribute));
  if (!is_element && !node.is(NodeKind::attribute)) return {};
  const Reached outer = reach(state, frame, node.is(NodeKind::call) ? node[0][0] : node[0]);
  if (outer.inside) return outer;
  if (is_element) return {unwrapped(outer.value).is_container() ? outer.value : absent(), true};
  const Class* owner = frame.function->owner;
  return {peek_attribute(outer.value, owner != nullptr ? *mangled(state, node[1].text, owner->name) : *node[1].text)};
}

void forget_entry(State& state, Dict& dict, const Name* name) {
  const Value old = dict.get(name);
  escape(state, old);
  write_entry(state, dict, name, unknown(old.is_absent() ? Value::maybe : old.flags & Value::maybe));
}

void open_elements(State& state, Value container) {
  // Enough for a table of tables. Opening each entry of a large registry again and again would cost too much.
  constexpr size_t most = 64;
  container = unwrapped(container);
  if (container.is(Kind::dict) && container.dict->role == Dict::Role::plain) {
    for (const Dict::Entry& entry : container.dict->entries().first(std::min<size_t>(most, container.dict->used))) {
      escape(state, entry.value);
    }
  }
  escape(state, container);
}

void apply_write(State& state, const Frame& frame, const Effects::Write& write) {
  const auto [object, inside] = reach(state, frame, *write.object);
  Dict* attributes = inside ? nullptr : namespace_of(state, object);
  const Value contents = unwrapped(object);
  if (write.kind == WriteKind::attribute && attributes == nullptr) state.stray_attributes.insert(write.name->hash);
  if (inside) {
    open_elements(state, object);
  } else if (write.kind == WriteKind::attribute) {
    const Class* owner = frame.function->owner;
    if (attributes != nullptr)
      forget_entry(state, *attributes, owner != nullptr ? mangled(state, write.name, owner->name) : write.name);
  } else if (write.kind == WriteKind::any_attribute) {
    if (Module* module = object.module()) open_module(state, *module);
    escape(state, object);
  } else if (contents.is(Kind::dict) && write.name != nullptr) {
    const bool stays = write.kind == WriteKind::addition && contents.dict->role == Dict::Role::modules &&
                       !contents.dict->get(write.name).is_absent();
    if (!stays) write_entry(state, *contents.dict, write.name, unknown(Value::maybe));
  } else if (write.kind == WriteKind::removal) {
    forget_contents(state, object);
  } else if (contents.is(Kind::dict) && contents.dict->role == Dict::Role::modules) {
    state.unknown_modules.insert(hash_text(frame.globals->owner->top_package()));
    state.unknown_modules.insert(state.checked_package());
  } else {
    if (contents.is(Kind::dict) || contents.is(Kind::list)) contents.object->open = true;
    escape(state, object);
  }
}

void forget_outer_variable(State& state, const Function& function, const Name* name) {
  for (Scope* scope = function.closure; scope != nullptr; scope = scope->parent) {
    if (const Value old = scope->variables.get(name);
        !old.is_absent() && !old.is(Kind::nonlocal) && !old.is(Kind::global)) {
      forget_entry(state, scope->variables, name);
      return;
    }
  }
  forget_entry(state, *function.globals, name);
}

void apply_at_depth(State& state, Function& function, Scope* scope, int depth);

/// A function that it calls is taken to be handed every argument that it was.
void apply_to_callee(State& state, const Frame& frame, const Node& callee, int depth) {
  const auto [target, inside] = reach(state, frame, callee);
  Value function = target.is(Kind::class_) ? class_attribute(*target.class_, "__init__"_name) : target;
  if (function.is(Kind::class_method) || function.is(Kind::static_method) || function.is(Kind::method)) {
    function = function.pair->first;
  }
  if (inside || !function.is(Kind::function) || function.function->source->role == Source::Role::model) return;
  const bool is_method = callee.is(NodeKind::attribute) && function.function->owner != nullptr &&
                         !target.is(Kind::class_) && !function.function->parameters().empty();
  if (!is_method) {
    if (function.function->profile->effects_applied == 0) apply_at_depth(state, *function.function, nullptr, depth + 1);
    return;
  }
  Scope* scope = state.heap.acquire_scope(function.function->closure);
  state.heap.put(scope->variables, function.function->parameters()[0][0].text, reach(state, frame, callee[0]).value);
  apply_at_depth(state, *function.function, scope, depth + 1);
  state.heap.release_scope(scope);
}

void apply_at_depth(State& state, Function& function, Scope* scope, int depth) {
  constexpr int deepest = 2;
  constexpr uint32_t most_deep_applications = 2;
  const Effects& effects = effects_of(state, function);
  const bool goes_deeper = function.profile->effects_applied++ < most_deep_applications && depth < deepest;
  const Frame frame{.kind = Frame::Kind::function,
                    .globals = function.globals,
                    .scope = scope != nullptr ? scope : function.closure,
                    .function = &function};
  for (const Effects::Write& write : effects.writes) apply_write(state, frame, write);
  for (const Name* name : effects.outer_variables) forget_outer_variable(state, function, name);
  if (effects.writes_own_module || effects.writes_other_module) open_module(state, *function.globals->owner);
  if (effects.writes_other_module && state.active.module != nullptr) open_module(state, *state.active.module);
  if (effects.loads_library) {
    state.run.unknown_loads.insert(hash_text(function.globals->owner->top_package()));
    state.run.unknown_loads.insert(state.checked_package());
  }
  if (!goes_deeper) return;
  for (const Node* callee : effects.callees) apply_to_callee(state, frame, *callee, depth);
}

}  // namespace

const Effects& effects_of(State& state, Function& function) {
  Profile& profile = *function.profile;
  if (profile.effects == nullptr) {
    const auto effects = std::make_shared<const Effects>(
        summarise_effects(*function.node, function.is_lambda() ? nullptr : body_of(state, function)));
    state.kept.push_back(effects);
    profile.effects = effects.get();
  }
  return *profile.effects;
}

void apply_effects(State& state, Function& function, Scope* scope) {
  // Forgetting is no reason to follow the caller further.
  const Scoped progress(state.progress);
  const Scoped deadline(state.active.deadline);
  apply_at_depth(state, function, scope, 0);
  if (scope == nullptr) return;
  // Its arguments may be handed on to anything, but `self` has been seen to.
  const std::span<const Node> parameters = function.parameters();
  for (const Node& parameter : parameters.subspan(function.owner != nullptr && !parameters.empty() ? 1 : 0)) {
    const Value argument = scope->variables.get(parameter[0].text);
    if (argument.is(Kind::dict) && argument.dict->owner != nullptr) open_module(state, *argument.dict->owner);
    if (Module* module = argument.module(); module != nullptr && !module->is_standard) open_module(state, *module);
    escape(state, argument);
  }
}

}  // namespace kilter::imports
