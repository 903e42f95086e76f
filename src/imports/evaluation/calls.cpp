#include "imports/evaluation/calls.h"

#include <algorithm>

#include "imports/evaluation/attributes.h"
#include "imports/evaluation/budget.h"
#include "imports/evaluation/effects.h"
#include "imports/evaluation/exceptions.h"
#include "imports/evaluation/expressions.h"
#include "imports/evaluation/functions.h"
#include "imports/evaluation/instances.h"
#include "imports/evaluation/items.h"
#include "imports/evaluation/mutation.h"
#include "imports/models/methods.h"
#include "imports/modules/registry.h"
#include "support/scoped.h"

namespace kilter::imports {
namespace {

using syntax::Node;
using syntax::NodeKind;

template <typename T>
std::vector<T> take_spare(std::vector<std::vector<T>>& spares) {
  if (spares.empty()) return {};
  std::vector<T> spare = std::move(spares.back());
  spares.pop_back();
  spare.clear();
  return spare;
}

/// What a model computes depends on whatever its arguments do.
Value with_facts_of(State& state, Value result, Value self, const Arguments& arguments, uint32_t start) {
  const bool is_new = (result.is_container() || result.is(Kind::instance)) && result.object->birth > start;
  if (!result.is_constant() && !result.is_unknown() && !is_new) return result;
  FactId fact = self.fact;
  for (const Value argument : arguments.positional) {
    fact = state.facts.combine(fact, argument.is_table() ? argument.fact : state.facts.within(argument));
  }
  for (const Binding& keyword : arguments.keywords) fact = state.facts.combine(fact, keyword.value.fact);
  return state.facts.tag(result, fact);
}

Value call_builtin_method(State& state, Value self, const Name* name, const Arguments& arguments) {
  const uint32_t start = state.heap.now();
  Call model_call{state, arguments};
  return with_facts_of(state, run_builtin_method(model_call, self, name), self, arguments, start);
}

Value call_native(State& state, const Native& native, const Arguments& arguments) {
  if (arguments.open && !native.name.text.starts_with("__")) return call_unknown(state, standard_object(), arguments);
  const uint32_t start = state.heap.now();
  Call model_call{state, arguments};
  return with_facts_of(state, native.run(model_call), none(), arguments, start);
}

/// These are all over the bodies of `try` statements, and neither raise nor change anything.
bool is_harmless(const Name* method) {
  switch (method->hash) {
    case "Lock"_hash:
    case "RLock"_hash:
    case "getLogger"_hash:
    case "debug"_hash:
    case "info"_hash:
    case "warn"_hash:
    case "warning"_hash:
    case "filterwarnings"_hash:
    case "simplefilter"_hash: return true;
    default: return false;
  }
}

/// What a script calls to install, fetch or unpack its own dependencies, or to move to where they are.
bool may_bring_modules(Value owner, const Name* function) {
  switch (function->hash) {
    case "copy"_hash: return owner.module() != nullptr && owner.module()->name->hash == "shutil"_hash;
    case "copy2"_hash:
    case "copyfile"_hash:
    case "copytree"_hash:
    case "move"_hash:
    case "unpack_archive"_hash:
    case "ZipFile"_hash:
    case "run_path"_hash:
    case "system"_hash:
    case "run"_hash:
    case "call"_hash:
    case "check_call"_hash:
    case "check_output"_hash:
    case "Popen"_hash:
    case "chdir"_hash:
    case "extractall"_hash:
    case "urlretrieve"_hash: return true;
    default: return false;
  }
}

bool is_of_standard_library(Value callee) {
  if (callee.is(Kind::function)) return callee.function->source->role == Source::Role::model;
  return callee.is(Kind::class_) ? callee.class_->is_standard : callee.has(Value::standard);
}

bool runs_callbacks(const Node& name) {
  switch (name.is(NodeKind::name) ? name.text->hash : 0) {
    case "Thread"_hash:
    case "submit"_hash:
    case "map"_hash:
    case "starmap"_hash:
    case "run_in_executor"_hash:
    case "to_thread"_hash:
    case "callback"_hash: return true;
    default: return false;
  }
}

/// Forgets what the functions among the arguments might change, if the callee is one that is not followed.
void forget_callbacks(State& state, Value callee, const Arguments& arguments) {
  const bool is_standard_class = callee.is(Kind::class_) && callee.class_->is_standard;
  if (!callee.is_unknown() && !is_standard_class) return;
  const auto forget = [&](Value argument) {
    const Value callback = argument.is(Kind::method) ? argument.pair->first : argument;
    if (callback.is(Kind::function)) apply_effects(state, *callback.function, nullptr);
  };
  std::ranges::for_each(arguments.positional, forget);
  std::ranges::for_each(arguments.keywords, forget, &Binding::value);
}

Value call_instance(State& state, Value self, const Arguments& arguments) {
  const Value callee = special_method(self, "__call__"_name);
  if (callee.is(Kind::function)) return call_on(state, self, callee, arguments);
  escape(state, self);
  return call_unknown(state, callee.or_else(unknown()), arguments);
}

}  // namespace

ArgumentList::ArgumentList(State& state)
    : state_(state), positional_(take_spare(state.spare_values)), keywords_(take_spare(state.spare_bindings)) {}

ArgumentList::~ArgumentList() {
  state_.spare_values.push_back(std::move(positional_));
  state_.spare_bindings.push_back(std::move(keywords_));
}

void ArgumentList::add(const Arguments& more) {
  positional_.insert(positional_.end(), more.positional.begin(), more.positional.end());
  keywords_.insert(keywords_.end(), more.keywords.begin(), more.keywords.end());
  open_ |= more.open;
}

bool ArgumentList::add_starred(Value value) {
  const Sequence* items = consume(state_, value);
  if (items == nullptr) return false;
  for (const Value item : items->items()) {
    positions_known_ = positions_known_ && !item.has(Value::maybe);
    if (positions_known_) positional_.push_back(state_.facts.tag(item, value.fact));
  }
  positions_known_ = positions_known_ && !items->open;
  open_ |= !positions_known_;
  return true;
}

void ArgumentList::add_keywords(Value value) {
  value = unwrapped(value);
  open_ |= !value.is(Kind::dict) || !value.dict->exact();
  if (!value.is(Kind::dict)) return;
  for (const Dict::Entry& entry : value.dict->entries()) {
    if (entry.key.is_string() && !entry.value.is_marker() && !entry.value.has(Value::maybe)) {
      keywords_.push_back({entry.key.text, entry.value});
    }
  }
}

bool ArgumentList::evaluate_all(std::span<const Node> nodes) {
  return std::ranges::all_of(nodes, [this](const Node& node) {
    const bool is_wrapped =
        node.is(NodeKind::starred) || node.is(NodeKind::double_starred) || node.is(NodeKind::keyword);
    const Value value = evaluate(state_, is_wrapped ? node.children().back() : node);
    if (value.raised()) return false;
    if (node.is(NodeKind::starred)) return add_starred(value);
    if (node.is(NodeKind::double_starred)) {
      add_keywords(value);
    } else if (node.is(NodeKind::keyword)) {
      keywords_.push_back({node[0].text, value});
    } else if (positions_known_) {
      positional_.push_back(value);
    } else {
      escape(state_, value);
    }
    return true;
  });
}

Value evaluate_call(State& state, const Node& node) {
  const Node& target = node[0];
  const Value self = target.is(NodeKind::attribute) ? evaluate(state, target[0]) : absent();
  if (self.raised()) return self;
  // Most calls are of a method of a string, list or dict, and need no object for the bound method.
  const bool is_builtin =
      (self.is_string() || self.is_container()) && has_builtin_method(self.kind, target[1].text->text);
  const uint8_t risks = state.active.risks;
  Value callee;
  if (!is_builtin) {
    callee = self.is_absent() ? evaluate(state, target) : get_attribute(state, self, attribute_name(state, target[1]));
  }
  const bool is_standard = self.has(Value::standard) || (self.module() != nullptr && self.module()->is_standard);
  const bool is_inert = is_standard && is_harmless(target[1].text);
  if (is_inert) state.active.risks = risks;
  ArgumentList list(state);
  if (callee.raised() || !list.evaluate_all(node.children_from(1))) return raised();
  if (is_inert && callee.is_unknown()) return unknown(Value::standard);
  const Node& name = target.is(NodeKind::attribute) ? target[1] : target;
  if (name.is(NodeKind::name) && may_bring_modules(self, name.text) &&
      (is_standard || is_of_standard_library(callee)) && state.checked_module().is_users) {
    if (Sequence* search_path = sys_list(state, "path"_name)) search_path->open = true;
  }
  if (!is_builtin && runs_callbacks(name)) forget_callbacks(state, callee, list.arguments());
  if (is_builtin) return call_builtin_method(state, self, target[1].text, list.arguments());
  if (callee.is_unknown() && !self.is(Kind::class_)) escape(state, self);
  return call(state, callee, list.arguments());
}

Value call(State& state, Value callee, const Arguments& arguments) {
  const Scoped depth(state.call_nesting, state.call_nesting + 1);
  if (state.call_nesting > deepest_nesting) return call_unknown(state, unknown(), arguments);
  switch (callee.kind) {
    case Kind::function: return call_function(state, *callee.function, arguments);
    case Kind::native: return call_native(state, *callee.native, arguments);
    case Kind::class_: {
      const uint32_t start = state.heap.now();
      const Value made = instantiate(state, *callee.class_, arguments);
      return callee.class_->is_builtin ? with_facts_of(state, made, none(), arguments, start) : made;
    }
    case Kind::instance: return call_instance(state, callee, arguments);
    case Kind::method: return call_on(state, callee.pair->second, callee.pair->first, arguments);
    case Kind::static_method: return call(state, callee.pair->first, arguments);
    case Kind::builtin_method: {
      const Name* name = callee.pair->first.text;
      if (!callee.pair->second.is_absent()) return call_builtin_method(state, callee.pair->second, name, arguments);
      if (name->hash == "fromkeys"_hash)
        return call_builtin_method(state, state.heap.table(Kind::dict), name, arguments);
      if (arguments.positional.empty()) break;
      const Arguments rest{arguments.positional.subspan(1), arguments.keywords, arguments.open};
      return call_builtin_method(state, unwrapped(arguments.positional[0]), name, rest);
    }
    case Kind::generator_context:
      if (!callee.pair->second.is_absent()) break;
      return bind_generator_context(state, *callee.pair->first.function, arguments);
    case Kind::none:
      return raise_because_of(state, state.types.type_error, callee, "'NoneType' object is not callable");
    default: break;
  }
  return call_unknown(state, callee, arguments);
}

Value call_on(State& state, Value self, Value callee, const Arguments& arguments) {
  ArgumentList list(state);
  list.add(self);
  list.add(arguments);
  return call(state, callee, list.arguments());
}

Value call_special(State& state, Value self, Value method, std::initializer_list<Value> positional) {
  if (method.is(Kind::function)) return call_on(state, self, method, Arguments{positional});
  const Scoped depth(state.call_nesting, state.call_nesting + 1);
  if (state.call_nesting > deepest_nesting) method = unknown();
  if (method.is_unknown()) escape(state, self);
  const Value bound = bind(state, method, self, self.instance->type);
  return bound.raised() ? bound : call_with(state, bound, positional);
}

Value call_method(State& state, Value self, const Name* name, std::initializer_list<Value> positional) {
  const Value method = find_attribute(state, self, name);
  return method.raised() ? method : call_with(state, method.or_else(unknown()).plain(), positional);
}

Value call_unknown(State& state, Value callee, const Arguments& arguments) {
  const bool is_standard = callee.is_unknown() && callee.has(Value::standard);
  FactId fact = 0;
  const auto hand_over = [&](Value argument) {
    fact = state.facts.combine(fact, argument.fact);
    escape(state, argument);
    // A callback may be run. A package's are nearly always decorated definitions, too many to look into.
    const Value callback = argument.is(Kind::method) ? argument.pair->first : argument;
    if (argument.is(Kind::method) || argument.is(Kind::builtin_method)) escape(state, argument.pair->second);
    if (callback.is(Kind::function) &&
        (callback.function->globals->owner->is_users || (is_standard && callback.function->is_lambda()))) {
      apply_effects(state, *callback.function, nullptr);
    }
    if (Module* module = argument.module(); module != nullptr && module->is_users)
      open_dict(state, *module->attributes);
    if (is_standard) return;
    if (Module* module = argument.module(); module != nullptr && !module->is_standard) open_module(state, *module);
    if (argument.is(Kind::dict) && argument.dict->role == Dict::Role::modules) {
      write_key(state, *argument.dict, unknown(), unknown());
    }
  };
  for (const Value argument : arguments.positional) hand_over(argument);
  for (const Binding& keyword : arguments.keywords) hand_over(keyword.value);
  // What the standard library gives back may be one of its arguments, or call one.
  const bool stays_standard = is_standard && (arguments.positional.empty() || !arguments.positional[0].is_unknown() ||
                                              arguments.positional[0].has(Value::standard));
  const Value result = state.risky(is_standard ? risk::attribute_error | risk::other_error : risk::anything,
                                   stays_standard ? Value::standard : 0);
  return state.facts.tag(result, fact);
}

}  // namespace kilter::imports
