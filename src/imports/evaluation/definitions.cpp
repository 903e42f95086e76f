#include "imports/evaluation/definitions.h"

#include <algorithm>
#include <ranges>

#include "imports/evaluation/attributes.h"
#include "imports/evaluation/calls.h"
#include "imports/evaluation/exceptions.h"
#include "imports/evaluation/expressions.h"
#include "imports/evaluation/functions.h"
#include "imports/evaluation/mutation.h"
#include "imports/evaluation/statements.h"
#include "support/scoped.h"

namespace kilter::imports {
namespace {

using syntax::Node;
using syntax::NodeKind;

/// Python's C3 order. Each unknown base is a null entry of its own.
std::vector<Class*> linearise(const State& state, std::span<const Value> bases) {
  static constexpr std::array<Class*, 1> unknown_base{nullptr};
  std::vector<std::span<Class* const>> lists;
  for (const Value base : bases) {
    // `object` is put back last, after any unknown base.
    lists.emplace_back(base.is(Kind::class_) ? base.class_->order.first(base.class_->order.size() - 1)
                                             : std::span<Class* const>(unknown_base));
  }
  const auto is_free = [&](std::span<Class* const> list) {
    const auto waits_for = [&](auto other) { return std::ranges::count(other.subspan(1), list[0]) > 0; };
    return list[0] == nullptr || std::ranges::none_of(lists, waits_for);
  };
  std::vector<Class*> order;
  while (true) {
    std::erase_if(lists, [](auto list) { return list.empty(); });
    if (lists.empty()) break;
    auto chosen = std::ranges::find_if(lists, is_free);
    if (chosen == lists.end()) chosen = lists.begin();
    Class* next = chosen->front();
    order.push_back(next);
    *chosen = chosen->subspan(1);
    for (auto& list : lists) {
      if (next != nullptr && !list.empty() && list[0] == next) list = list.subspan(1);
    }
  }
  order.push_back(state.types.object);
  return order;
}

void make_enum_members(State& state, Class& type) {
  const bool is_customised =
      !type.attributes.get("__new__"_hash).is_absent() || class_attribute(type, "__init__"_name).is(Kind::function);
  std::vector<Dict::Entry> members;
  for (Dict::Entry& entry : type.attributes.entries()) {
    const Value value = entry.value;
    if (value.is_absent() || entry.key.view().starts_with('_') || value.kind >= Kind::function) continue;
    // Two names for one value are one member.
    const auto is_same = [&](const Dict::Entry& other) { return value.is_constant() && other.hash == key_hash(value); };
    if (const auto first = std::ranges::find_if(members, is_same); first != members.end()) {
      entry.value = first->value;
      continue;
    }
    Instance* member = state.heap.instance(&type);
    member->attributes->open = is_customised;
    state.heap.put(*member->attributes, "name"_name, entry.key);
    state.heap.put(*member->attributes, "value"_name, is_customised ? unknown() : value);
    if (type.builtin_kind != Kind::instance) member->payload = is_customised ? unknown() : value;
    entry.value = value.is(Kind::instance) ? unknown() : value_of(member);
    if (members.size() < most_known_members) members.push_back({key_hash(value).value_or(0), entry.key, entry.value});
  }
}

void skip_hook(State& state, Value hook, std::initializer_list<Value> arguments) {
  if (hook.is(Kind::class_method) || hook.is(Kind::static_method)) hook = hook.pair->first;
  if (hook.is(Kind::function)) skip_function(state, *hook.function, {arguments, {}, true});
}

/// A metaclass and `__init_subclass__` are not followed: they register and rewrite, and import nothing.
void apply_hooks(State& state, Class& type) {
  const Scoped risks(state.active.risks);
  if (type.is_enum) make_enum_members(state, type);
  const Value metaclass = type.metaclass;
  const bool is_custom = metaclass.is(Kind::class_) && !metaclass.class_->is_standard && !metaclass.class_->is_builtin;
  const Value allocator = is_custom ? class_attribute(*metaclass.class_, "__new__"_name) : absent();
  const Value initialiser = is_custom ? class_attribute(*metaclass.class_, "__init__"_name) : absent();
  skip_hook(state, allocator, {metaclass});
  skip_hook(state, initialiser, {value_of(&type)});
  const bool rewrites = metaclass.is_unknown() || allocator.is(Kind::static_method) || initialiser.is(Kind::function);
  if (rewrites) {
    type.open = true;
    for (Dict::Entry& entry : type.attributes.entries()) {
      const bool is_data =
          entry.value.kind >= Kind::none && (entry.value.kind < Kind::function || entry.value.is(Kind::instance));
      if (is_data && !entry.key.view().starts_with('_')) entry.value = unknown(Value::maybe);
    }
  }
  for (const Class* base : type.order.subspan(1)) {
    const Value hook = base != nullptr ? base->attributes.get("__init_subclass__"_hash) : absent();
    if (hook.is(Kind::class_method)) skip_hook(state, hook, {value_of(&type)});
  }
  for (const Dict::Entry& entry : type.attributes.entries()) {
    if (!special_method(entry.value, "__set_name__"_name).is_absent()) escape(state, entry.value);
  }
}

/// The definitions that Python treats specially without a decorator.
Value as_member(State& state, const Name* name, Value function) {
  if (name->hash == "__new__"_hash) return state.heap.pair(Kind::static_method, function);
  const bool takes_class = name->hash == "__init_subclass__"_hash || name->hash == "__class_getitem__"_hash;
  return takes_class ? state.heap.pair(Kind::class_method, function) : function;
}

Flow run_class_body(State& state, const Node& statement, Class& type) {
  Frame& outer = *state.frame;
  Frame frame{.kind = Frame::Kind::class_body,
              .sets_budgets = outer.sets_budgets,
              .recovers = outer.recovers && outer.tries == 0,
              .offset = statement.offset,
              .caller = &outer,
              .source = outer.source,
              .globals = outer.globals,
              .variables = &type.attributes,
              .scope = outer.scope,
              .class_ = &type,
              .guard = outer.guard};
  const Scoped current(state.frame, &frame);
  state.heap.reserve(type.attributes, statement[3].size + 3);
  state.heap.put(type.attributes, "__module__"_name, outer.globals->get("__name__"_hash).or_else(unknown()));
  state.heap.put(type.attributes, "__doc__"_name, unknown());
  return run_block(state, statement[3]);
}

Value evaluate_class(State& state, const Node& statement) {
  ArgumentList list(state);
  if (!list.evaluate_all(statement[2].children())) return raised();
  if (list.arguments().open) list.add(unknown());
  const Arguments arguments = list.arguments();
  for (const Value base : arguments.positional) {
    if (base.is(Kind::none)) return raise_because_of(state, state.types.type_error, base, "a base class is None");
  }
  Class* type = make_class(state, statement[0].text, arguments.positional);
  type->metaclass = arguments.keyword("metaclass"_hash).or_else(type->metaclass);
  if (!type->metaclass.is_absent() && !type->metaclass.is(Kind::class_)) type->metaclass = unknown();

  if (state.frame->is_standard()) {
    type->is_standard = true;
    type->is_enum |= type->name->hash == "Enum"_hash && type->module->name->hash == "enum"_hash;
    state.heap.reserve(type->attributes, statement[3].size);
    for_each_bound_name(statement[3],
                        [&](const Name* name) { state.heap.put(type->attributes, name, unknown(Value::standard)); });
    return value_of(type);
  }
  if (run_class_body(state, statement, *type) == Flow::raise) return raised();
  // A model has only the part of its class that decides imports, unless it says otherwise.
  type->open |= state.frame->is_model() && type->attributes.find("IS_COMPLETE"_hash) == nullptr;
  apply_hooks(state, *type);
  return value_of(type);
}

/// Type parameters are visible to the definition alone, but nothing is lost by leaving them bound.
void bind_type_parameters(State& state, const Node& names) {
  for (const Node& name : names.children()) {
    if (peek_variable(state, *state.frame, name.text).is_absent()) {
      store_variable(state, name.text, standard_object().with(Value::maybe));
    }
  }
}

Value evaluate_definition(State& state, const Node& statement) {
  const Frame& frame = *state.frame;
  const bool is_function = statement.is(NodeKind::function);
  if (const Dict* model = frame.kind == Frame::Kind::module ? frame.globals->owner->model : nullptr) {
    if (const Value replacement = model->get(statement[0].text); !replacement.is_absent()) return replacement;
  }
  if (frame.is_standard()) return is_function ? standard_object() : evaluate_class(state, statement);

  ArgumentList decorators(state);
  if (!decorators.evaluate_all(statement[1].children())) return raised();
  bind_type_parameters(state, statement.children().back());
  Value defined = is_function ? make_function(state, statement) : evaluate_class(state, statement);
  for (const Value decorator : std::views::reverse(decorators.arguments().positional)) {
    if (defined.raised()) break;
    state.frame->offset = statement.offset;
    defined = call_with(state, decorator, {defined});
    // Whatever a decorator gives back, it is something to call.
    if (defined.is_unknown()) defined = unknown(Value::not_none);
  }
  const bool is_method = frame.kind == Frame::Kind::class_body && defined.is(Kind::function);
  return is_method ? as_member(state, statement[0].text, defined) : defined;
}

}  // namespace

Class* make_class(State& state, const Name* name, std::span<const Value> bases) {
  auto* type = state.heap.make<Class>();
  type->name = name;
  type->attributes.birth = type->birth;
  type->module = state.frame->globals->owner;
  const bool is_single = bases.size() == 1 && bases[0].is(Kind::class_);
  const std::vector<Class*> merged = is_single ? std::vector<Class*>() : linearise(state, bases);
  const std::span<Class* const> inherited = is_single ? bases[0].class_->order : std::span<Class* const>(merged);
  type->order = {state.heap.arena().allocate_array<Class*>(inherited.size() + 1), inherited.size() + 1};
  type->order[0] = type;
  std::ranges::copy(inherited, type->order.begin() + 1);

  for (const Value base : bases) {
    type->has_unknown_base |= !base.is(Kind::class_) || base.class_->has_unknown_base;
    if (!base.is(Kind::class_)) continue;
    const Class& parent = *base.class_;
    type->is_exception |= parent.is_exception;
    type->is_module |= parent.is_module;
    type->is_enum |= parent.is_enum;
    if (type->builtin_kind == Kind::instance) type->builtin_kind = parent.builtin_kind;
    const Value known = type->metaclass;
    const bool is_derived =
        known.is(Kind::class_) && parent.metaclass.is(Kind::class_) && inherits(parent.metaclass.class_, known.class_);
    if (known.is_absent() || is_derived || parent.metaclass.is_unknown()) type->metaclass = parent.metaclass;
  }
  return type;
}

Value make_function(State& state, const Node& node) {
  const Frame& frame = *state.frame;
  if (frame.is_standard()) return standard_object();
  auto* function = state.heap.make<Function>();
  function->node = &node;
  function->source = frame.source;
  function->globals = frame.globals;
  function->closure = frame.scope;
  function->owner = frame.function != nullptr ? frame.function->owner : frame.class_;
  for (Scope* scope = frame.scope; scope != nullptr && !scope->captured; scope = scope->parent) scope->captured = true;
  // Only a definition inside a function or a loop runs more than once.
  Profile* unshared = nullptr;
  Profile*& profile = frame.scope != nullptr || frame.loop != nullptr ? state.profiles[&node] : unshared;
  if (profile == nullptr) profile = state.heap.arena().make<Profile>();
  function->profile = profile;
  if (frame.globals->owner->is_users) state.run.users_functions.push_back(function);

  const std::span<const Node> parameters = function->parameters();
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (evaluate_annotation(state, parameters[i][1]).raised()) return raised();
    // Few functions are ever called, so a constant waits until one is.
    const Node& initial = parameters[i][2];
    if (initial.kind <= NodeKind::opaque && !initial.is(NodeKind::name)) continue;
    if (function->defaults == nullptr) {
      function->defaults = state.heap.arena().allocate_array<Value>(parameters.size());
      std::fill_n(function->defaults, parameters.size(), absent());
    }
    function->defaults[i] = evaluate(state, initial);
    if (function->defaults[i].raised()) return raised();
  }
  if (!function->is_lambda() && evaluate_annotation(state, node[3]).raised()) return raised();
  return value_of(function);
}

Flow run_definition(State& state, const Node& statement) {
  const Value defined = evaluate_definition(state, statement);
  if (defined.raised()) return Flow::raise;
  store_variable(state, statement[0].text, defined);
  return Flow::next;
}

}  // namespace kilter::imports
