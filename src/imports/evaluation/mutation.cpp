#include "imports/evaluation/mutation.h"

#include "files/path.h"
#include "imports/evaluation/budget.h"
#include "imports/evaluation/effects.h"
#include "imports/evaluation/expressions.h"
#include "imports/modules/registry.h"
#include "imports/modules/replay.h"
#include "support/scoped.h"
#include "support/text.h"

namespace kilter::imports {
namespace {

/// A package that asks its extension for its version gets that of its distribution. Absent if there is none.
Value installed_version(State& state, const Module& module) {
  if (module.is_standard || module.is_users || module.name->text != module.top_package()) return absent();
  const Distribution* distribution = state.world.environment.find_distribution(module.name->text);
  if (distribution == nullptr || parent_path(parent_path(module.file)) != distribution->site) return absent();
  const FactId fact = state.facts.observe(Observation::Kind::distribution, distribution->name, distribution->version);
  return state.facts.tag(state.heap.string(distribution->version), fact);
}

/// A module's version constants are facts about the environment, like the version in its metadata.
Value tagged_if_version(State& state, const Module& module, const Name* name, Value value) {
  if (value.is_unknown() && name->hash == "__version__"_hash) return installed_version(state, module).or_else(value);
  const Value inner = unwrapped(value);
  const bool could_be = inner.is_string() || inner.is(Kind::integer) || inner.is(Kind::tuple);
  if (!could_be || value.fact != 0 || module.is_standard || module.source == nullptr) return value;
  if (!module.holds_versions && !names_a_version(name->text)) return value;
  if (name->text.starts_with("__") && !names_a_version(name->text)) return value;
  value.fact =
      state.facts.observe(Observation::Kind::module_version, module.file, inner.is_string() ? inner.view() : "");
  return value;
}

void write_outer_variable(State& state, Kind declaration, const Name* name, Value value) {
  const Frame& frame = *state.frame;
  if (declaration == Kind::global) {
    // Keeping a cache is no reason to follow the function further.
    const Scoped progress(state.progress);
    const Scoped deadline(state.active.deadline);
    write_entry(state, *frame.globals, name, value);
    return;
  }
  for (Scope* scope = frame.scope; scope != nullptr; scope = scope->parent) {
    const Value old = scope->variables.get(name);
    if (old.is_absent() || old.is(Kind::nonlocal)) continue;
    write_entry(state, scope->variables, name, value);
    return;
  }
  // No function around has bound it yet, so it is taken to be the nearest one's.
  if (frame.scope != nullptr && frame.scope->parent != nullptr)
    write_entry(state, frame.scope->parent->variables, name, value);
}

/// Any of the user's functions in a table may be the one that is picked, and called.
void forget_handlers(State& state, const Dict& table) {
  charge_items(state, table.used);
  for (const Dict::Entry& entry : table.entries()) {
    if (entry.value.is(Kind::function) && entry.value.function->globals->owner->is_users)
      apply_effects(state, *entry.value.function, nullptr);
  }
}

}  // namespace

bool names_a_version(std::string_view name) {
  return name.size() >= 7 && (contains(name, "version") || contains(name, "VERSION")) && !contains(name, "nversion");
}

void write_entry(State& state, Dict& dict, uint64_t hash, Value key, Value value) {
  // A variable of the environment outlives the module that sets it, so the whole path to here counts.
  const bool uncertain = dict.role == Dict::Role::variables ? !state.certain() : state.uncertain_for(dict);
  if (uncertain) value = join(dict.get(hash), value);
  if (dict.owner != nullptr || dict.role == Dict::Role::modules) note_binding(state, dict, key, value);
  state.heap.put(dict, hash, key, value);
  if ((dict.owner != nullptr && dict.owner->source != nullptr) || dict.role == Dict::Role::modules)
    note_progress(state);
  if (dict.role == Dict::Role::variables && key.is_string()) {
    ++state.revision;
    record_event(state, {.kind = Event::Kind::set_variable, .name = key.text, .value = value});
  }
}

void write_key(State& state, Dict& dict, Value key, Value value) {
  if (const std::optional<uint64_t> hash = key_hash(key)) {
    write_entry(state, dict, *hash, key, value);
  } else if (dict.role == Dict::Role::modules) {
    if (!value.is_absent()) state.unknown_modules.insert(state.checked_package());
  } else if (!value.is_absent()) {
    open_dict(state, dict);
    escape(state, value.module() != nullptr ? none() : value);
  } else if (dict.owner == nullptr && dict.role == Dict::Role::plain) {
    for (Dict::Entry& entry : dict.entries()) {
      if (!entry.value.is_absent()) entry.value.flags |= Value::maybe;
    }
    dict.has_maybe = true;
  }
}

Value read_key(State& state, const Dict& dict, Value key) {
  const std::optional<uint64_t> hash = key_hash(key);
  if (!hash) {
    if (state.checked_module().is_users) forget_handlers(state, dict);
    return dict.live == 0 && dict.complete() ? absent() : unknown(Value::maybe);
  }
  if (dict.role == Dict::Role::modules && key.is_string()) return read_registry(state, key.text);
  const Value found = dict.get(*hash);
  if (found.is_marker() && !found.is_absent()) return absent();
  if (dict.role == Dict::Role::variables && key.is_string()) note_variable_read(state, key.text, found);
  if (found.is_absent()) return dict.complete() ? found : unknown(Value::maybe);
  if (dict.role != Dict::Role::variables || !found.is_string() || !key.is_string()) return found;
  return state.facts.tag(found, state.facts.observe(Observation::Kind::variable, key.view(), found.view()));
}

void write_entries(State& state, Dict& into, const Dict& from) {
  if (&into == &from) return;
  if (from.role == Dict::Role::modules) {
    into.open = true;
    return;
  }
  charge_items(state, from.used);
  if (into.used == 0) state.heap.reserve(into, from.live);
  if (from.open && into.role != Dict::Role::modules) open_dict(state, into);
  for (const Dict::Entry& entry : from.entries()) {
    if (entry.value.is_marker()) continue;
    const Value value = entry.value.has(Value::maybe) ? join(into.get(entry.hash), entry.value) : entry.value.plain();
    write_entry(state, into, entry.hash, entry.key, value);
  }
  if (into.role != Dict::Role::modules) {
    state.heap.inherit_gaps(into, from);
  } else if (!from.complete()) {
    write_key(state, into, unknown(), unknown());
  }
}

void insert_item(State& state, Sequence& sequence, size_t position, Value item) {
  if (sequence.is_search_path && item.has(Value::temporary) && !state.checked_module().is_users) {
    state.generating_packages.insert(state.checked_package());
    return;
  }
  if (state.uncertain_for(sequence)) item.flags |= Value::maybe;
  // A list of what is missing is empty or not because of the environment.
  if (state.frame->guard.distance == 0) sequence.fact = state.facts.combine(sequence.fact, state.frame->guard.last);
  note_insertion(state, sequence, position, item);
  state.heap.insert(sequence, position, item);
}

void extend_items(State& state, Sequence& sequence, const Sequence& more) {
  const std::span<const Value> items = more.items();
  charge_items(state, items.size());
  for (const Value item : items) append_item(state, sequence, item);
  sequence.open |= more.open;
}

void open_module(State& state, Module& module) {
  note_opening(state, module);
  module.attributes->open = true;
  if (const Value exported = module.attributes->get("__all__"_hash); exported.is(Kind::list)) {
    exported.sequence->open = true;
  }
}

void open_dict(State& state, Dict& dict) {
  dict.open = true;
  // Scripts override their default settings this way. Packages mostly add to a registry, which must keep its proofs.
  if (!state.checked_module().is_users) return;
  charge_items(state, dict.used);
  for (Dict::Entry& entry : dict.entries()) {
    const bool is_setting = entry.value.is_constant() || entry.value.is_container();
    if (!is_setting || (entry.key.is_string() && entry.key.view().starts_with("__"))) continue;
    const Value old = std::exchange(entry.value, unknown(entry.value.flags & Value::maybe));
    if (old.is(Kind::list) || old.is_table()) escape(state, old);
  }
}

void escape(State& state, Value value) {
  switch (value.kind) {
    case Kind::dict:
      if (value.dict->role == Dict::Role::plain) open_dict(state, *value.dict);
      break;
    case Kind::list: value.object->open |= !value.object->is_search_path; break;
    case Kind::iterator:
    case Kind::set:
    case Kind::function: value.object->open = true; break;
    case Kind::class_: value.class_->open |= !value.class_->is_builtin && !value.class_->module->is_standard; break;
    case Kind::instance:
      if (value.instance->is_module) return;
      value.instance->attributes->open = true;
      // Paths, versions and the like are handed around all the time, and never change.
      if (const Class& type = *value.instance->type; !type.is_builtin && !type.module->is_standard)
        open_dict(state, *value.instance->attributes);
      escape(state, value.instance->payload);
      break;
    default: break;
  }
}

void forget_contents(State& state, Value container) {
  container = unwrapped(container);
  escape(state, container);
  if (container.is(Kind::list) || container.is(Kind::iterator)) {
    for (Value& item : container.sequence->items()) item.flags |= Value::maybe;
    container.sequence->has_maybe = true;
  } else if (container.is_table()) {
    write_key(state, *container.dict, unknown(), absent());
  }
}

void store_variable(State& state, const Name* name, Value value) {
  Frame& frame = *state.frame;
  Dict& variables = *frame.variables;
  if (variables.owner != nullptr) value = tagged_if_version(state, *variables.owner, name, value);
  // Methods reach a private name of their class by its mangled form.
  if (frame.class_ != nullptr) {
    if (const Name* hidden = mangled(state, name, frame.class_->name); hidden != name)
      state.heap.put(variables, hidden, value);
  }
  Dict::Entry* entry = variables.find(name->hash);
  const Value old = entry != nullptr ? entry->value : absent();
  if (old.is(Kind::global) || old.is(Kind::nonlocal)) {
    write_outer_variable(state, old.kind, name, value);
    return;
  }
  if (frame.journals > 0) state.journal.push_back({name, old});
  for (Loop* loop = frame.loop; loop != nullptr; loop = loop->outer) {
    if (loop->broke.taken) loop->broke.bindings.push_back({name, old});
    if (loop->continued.taken) loop->continued.bindings.push_back({name, old});
  }
  if (entry != nullptr && !value.is_absent() && !value.has(Value::maybe)) {
    entry->value = value;
  } else {
    state.heap.put(variables, name, value);
  }
}

Value peek_variable(const State& state, const Frame& frame, const Name* name) {
  const uint64_t hash = name->hash;
  if (frame.kind == Frame::Kind::class_body && frame.comprehensions == 0) {
    if (const Dict::Entry* entry = frame.variables->find(hash); entry != nullptr && !entry->value.is(Kind::global)) {
      return entry->value;
    }
  }
  for (const Scope* scope = frame.scope; scope != nullptr; scope = scope->parent) {
    const Dict::Entry* entry = scope->variables.find(hash);
    if (entry == nullptr || entry->value.is(Kind::nonlocal)) continue;
    if (entry->value.is(Kind::global)) break;
    return entry->value;
  }
  const Dict::Entry* global = frame.globals->find(hash);
  if (global != nullptr && !global->value.has(Value::maybe) && !global->value.is(Kind::unbound)) return global->value;
  const Value builtin = state.builtins->get(hash);
  if (global == nullptr) return builtin;
  return builtin.is_absent() ? global->value : join(global->value, builtin).plain();
}

}  // namespace kilter::imports
