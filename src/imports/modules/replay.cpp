#include "imports/modules/replay.h"

#include <algorithm>
#include <ranges>

#include "imports/modules/libraries.h"
#include "imports/modules/registry.h"
#include "imports/modules/search.h"
#include "imports/rules/conflicts.h"
#include "support/text.h"

namespace kilter::imports {
namespace {

void replay_insertion(State& state, const Event& event, bool certain) {
  Sequence* list = sys_list(state, event.kind == Event::Kind::add_path ? "path"_name : "meta_path"_name);
  const auto is_same = [&](Value item) { return key_hash(item) && key_hash(item) == key_hash(event.value); };
  if (list == nullptr || std::ranges::any_of(list->items(), is_same)) return;
  state.heap.insert(*list, event.in_front ? 0 : list->size, event.value.with(certain ? 0 : Value::maybe));
}

Dict& namespace_of(const State& state, const Event& binding) {
  return binding.module != nullptr ? *binding.module->attributes : *state.modules;
}

void remember_old_value(State& state, Event binding) {
  binding.value = namespace_of(state, binding).get(binding.name);
  state.run.foreign_changes.push_back(binding);
}

bool holds_folder(const State& state, const Sequence* search_path, std::string_view folder) {
  return search_path == nullptr || std::ranges::any_of(search_path->items(), [&](Value entry) {
           return entry.is_string() && absolute_path(state, entry.view()) == folder;
         });
}

/// Whether the running code belongs to another package than the finished `module`.
bool is_foreign(const State& state, const Module& module) {
  // `sys` and `builtins` hold the process's own state, which outlives a question.
  const bool is_compiled_standard = module.is_standard && &module != state.sys && module.attributes != state.builtins;
  return (module.source != nullptr || is_compiled_standard) && module.status == Module::Status::ready &&
         module.top_package() != state.checked_module().top_package();
}

void replay_event(State& state, const Event& event, bool certain) {
  switch (event.kind) {
    case Event::Kind::load: {
      const bool succeeded = open_library(state, event.name->text, {event.global, event.lazy}).has_value();
      state.run.outcome.needs_fresh_process |= succeeded != event.succeeded;
      break;
    }
    case Event::Kind::set_variable:
      state.heap.put(*state.variables, event.name,
                     certain ? event.value : join(state.variables->get(event.name), event.value));
      break;
    case Event::Kind::bind:
      remember_old_value(state, event);
      state.heap.put(namespace_of(state, event), event.name, event.value);
      break;
    case Event::Kind::open:
      if (!std::exchange(event.module->attributes->open, true)) state.run.foreign_changes.push_back(event);
      break;
    case Event::Kind::expect_variable:
      state.run.outcome.needs_fresh_process |= key_hash(state.variables->get(event.name)) != key_hash(event.value);
      break;
    case Event::Kind::expect_path:
      state.run.outcome.needs_fresh_process |=
          certain && !holds_folder(state, sys_list(state, "path"_name), event.name->text);
      break;
    case Event::Kind::add_path:
    case Event::Kind::add_finder: replay_insertion(state, event, certain); break;
    case Event::Kind::import: break;
  }
}

}  // namespace

void record_event(State& state, Event event) {
  event.certain = state.active.uncertain_since == 0;
  std::vector<Event>& events = state.active.module->events;
  constexpr size_t most_compared = 32;
  const auto covers = [&](const Event& earlier) {
    return earlier.module == event.module && earlier.kind == event.kind && earlier.succeeded == event.succeeded &&
           (earlier.certain || !event.certain);
  };
  const std::span<const Event> latest = std::span(events).last(std::min(events.size(), most_compared));
  if (event.kind != Event::Kind::import || std::ranges::none_of(latest, covers)) events.push_back(event);
}

void note_insertion(State& state, const Sequence& list, size_t position, Value item) {
  // Both lists are as old as the process, unless code has replaced them.
  const bool is_path = &list == sys_list(state, "path"_name);
  if (!is_path && &list != sys_list(state, "meta_path"_name)) return;
  ++state.revision;
  ++state.progress;
  record_event(state, {.kind = is_path ? Event::Kind::add_path : Event::Kind::add_finder,
                       .in_front = position < list.size,
                       .value = item});
}

void note_binding(State& state, Dict& names, Value key, Value value) {
  if (!key.is_string() || state.frame->source->role != Source::Role::package) return;
  if (names.owner != nullptr ? !is_foreign(state, *names.owner)
                             : before(key.view(), '.') == state.checked_module().top_package())
    return;
  // A module that one package loads by hand for another is still the real one.
  const Module* module = value.module();
  if (names.owner == nullptr && module != nullptr && *module->name == *key.text &&
      module->attributes->get("__file__"_hash).is_string())
    return;
  ++state.revision;
  const Event event{.kind = Event::Kind::bind, .module = names.owner, .name = key.text, .value = value};
  record_event(state, event);
  remember_old_value(state, event);
}

void note_opening(State& state, Module& module) {
  if (module.attributes->open || !is_foreign(state, module)) return;
  const Event event{.kind = Event::Kind::open, .module = &module};
  record_event(state, event);
  state.run.foreign_changes.push_back(event);
}

void undo_foreign_changes(State& state) {
  for (const Event& change : std::views::reverse(state.run.foreign_changes)) {
    if (change.kind == Event::Kind::open) {
      change.module->attributes->open = false;
    } else {
      state.heap.put(namespace_of(state, change), change.name, change.value);
    }
  }
}

void note_variable_read(State& state, const Name* name, Value value) {
  if (!value.is_string() || value.has(Value::maybe) || state.world.machine.variable(name->text) == value.view()) return;
  record_event(state, {.kind = Event::Kind::expect_variable, .name = name, .value = value});
}

void note_path_used(State& state, Module& module, std::string_view folder) {
  if (holds_folder(state, state.first_search_path, folder)) return;
  module.events.push_back({.kind = Event::Kind::expect_path, .name = state.heap.name(folder)});
}

void note_first_import(State& state, Module& module) {
  module.imported_in = state.run.number;
  if (state.certain()) module.certain_in = state.run.number;
  state.run.modules.push_back(&module);
  state.run.new_modules.push_back(&module);
}

void note_import(State& state, Module& module) {
  record_event(state, {.succeeded = module.status != Module::Status::failed, .module = &module});
  replay(state, module, state.certain());
}

void replay(State& state, Module& module, bool certain) {
  const uint32_t question = state.run.number;
  const bool is_new = module.imported_in != question;
  if (!is_new && (!certain || module.certain_in == question)) return;
  module.imported_in = question;
  if (certain) module.certain_in = question;
  if (is_new) state.run.modules.push_back(&module);
  if (is_new && module.origin == Module::Origin::extension && find_conflict(state, module)) {
    state.run.outcome.needs_fresh_process = true;
  }
  // The time goes in waiting for memory, so all the waits start at once.
  for (const Event& event : module.events) {
    if (event.module != nullptr) __builtin_prefetch(&event.module->imported_in);
  }
  for (const Event& event : module.events) {
    if (event.kind == Event::Kind::import) {
      // It was part of a cycle, and failed only after this module had imported it.
      const bool failed_since = event.succeeded && event.module->status == Module::Status::failed;
      state.run.outcome.needs_fresh_process |= is_new && failed_since && certain && event.certain;
      replay(state, *event.module, certain && event.certain);
    } else if (is_new) {
      replay_event(state, event, certain && event.certain);
    }
  }
}

}  // namespace kilter::imports
