#include "imports/evaluation/instances.h"

#include <algorithm>
#include <array>

#include "imports/evaluation/attributes.h"
#include "imports/evaluation/exceptions.h"
#include "imports/evaluation/functions.h"
#include "imports/evaluation/mutation.h"
#include "imports/models/conversions.h"
#include "imports/models/methods.h"
#include "imports/modules/registry.h"

namespace kilter::imports {
namespace {

Arguments without_first(const Arguments& arguments) {
  return {arguments.positional.subspan(1), arguments.keywords, arguments.open};
}

/// What the `__new__` of the class's built-in base makes.
Value allocate(State& state, Class& type, const Arguments& arguments) {
  const Kind kind = type.builtin_kind;
  if (kind > Kind::set && kind != Kind::instance)
    return call_unknown(state, unknown(), arguments).with(Value::not_none);
  Instance* instance = type.is_module ? make_module(state, &type, "?"_name) : state.heap.instance(&type);
  instance->attributes->open = type.has_unknown_base || type.is_exception;
  if (kind == Kind::list) {
    instance->payload = state.heap.list();
  } else if (kind == Kind::dict || (kind == Kind::set && inherits(&type, state.types.set))) {
    instance->payload = state.heap.table(kind);
  } else if (kind != Kind::instance) {
    instance->payload = convert(state, kind, arguments);
    if (instance->payload.raised()) return raised();
  }
  if (type.is_exception) {
    const Value given = state.heap.sequence(Kind::tuple, arguments.positional);
    state.heap.put(*instance->attributes, "args"_name, given);
    instance->fact = state.facts.within(given);
  }
  return state.facts.tag(value_of(instance),
                         arguments.positional.empty() || kind == Kind::instance ? 0 : arguments.positional[0].fact);
}

Value base_new(Call& call) {
  if (!call[0].is(Kind::class_)) return unknown(Value::not_none);
  return allocate(call.state, *call[0].class_, without_first(call.arguments));
}

Value base_init(Call& call) {
  State& state = call.state;
  if (!call[0].is(Kind::instance)) return none();
  Instance& instance = *call[0].instance;
  const Arguments rest = without_first(call.arguments);
  if (Module* module = call[0].module()) {
    name_module(state, *module, call.get(1, "name"_hash));
  } else if (instance.type->is_exception) {
    state.heap.put(*instance.attributes, "args"_name, state.heap.sequence(Kind::tuple, rest.positional));
  } else if (instance.payload.is_table() || instance.payload.is(Kind::list)) {
    if (rest.positional.empty() && rest.keywords.empty() && !rest.open) return none();
    Call fill{state, rest};
    return run_builtin_method(fill, instance.payload, instance.payload.is(Kind::list) ? "extend"_name : "update"_name);
  }
  return none();
}

Value base_setattr(Call& call) {
  if (call[1].is_string()) return store_attribute(call.state, call[0], call[1].text, call[2]);
  if (Module* module = call[0].module()) open_module(call.state, *module);
  escape(call.state, call[0]);
  return none();
}

Value base_getattribute(Call& call) {
  if (!call[0].is(Kind::instance) || !call[1].is_string()) return call.state.risky(risk::attribute_error);
  const Value found = find_stored_attribute(call.state, call[0], call[1].text);
  if (!found.is_absent()) return found.plain();
  if (!call[0].instance->attributes->complete() || is_dunder(call[1].view()))
    return call.state.risky(risk::attribute_error);
  return raise_unproven(call.state, call.state.types.attribute_error);
}

constexpr std::array<Native, 5> base_methods{{
    {"__new__", base_new},
    {"__init__", base_init},
    {"__setattr__", base_setattr},
    {"__delattr__", base_setattr},
    {"__getattribute__", base_getattribute},
}};

bool metaclass_takes_calls(const Class& type) {
  if (!type.metaclass.is(Kind::class_)) return type.metaclass.is_unknown();
  return !class_attribute(*type.metaclass.class_, "__call__"_name).is_absent();
}

/// Whether a built-in value is an instance of one of the abstract classes of `collections.abc`.
Truth fits_abstract_class(Value value, const Class& abstract) {
  if (abstract.module == nullptr || abstract.module->name->hash != "_collections_abc"_hash) return Truth::unknown;
  if (!value.is_constant() && !value.is_container()) return Truth::unknown;
  const bool is_text = value.is_string() || value.is(Kind::bytes);
  switch (abstract.name->hash) {
    case "Mapping"_hash:
    case "MutableMapping"_hash: return truth_of(value.is(Kind::dict));
    case "Sequence"_hash: return truth_of(is_text || value.is_sequence());
    case "Iterable"_hash: return truth_of(is_text || value.is_container());
    case "Callable"_hash: return Truth::no;
    default: return Truth::unknown;
  }
}

Truth derives_from(const Class& type, const Class& base) {
  if (inherits(&type, &base)) return Truth::yes;
  // A metaclass can answer as it likes, and a model's class may stand for several.
  return type.has_unknown_base || !base.metaclass.is_absent() ? Truth::unknown : Truth::no;
}

bool is_flat(Value classes) {
  return classes.is(Kind::tuple) && std::ranges::none_of(classes.sequence->items(), &Value::is_sequence);
}

Truth any_class(Value classes, FunctionRef<Truth(const Class&)> holds) {
  if (classes.is(Kind::class_)) return holds(*classes.class_);
  if (!classes.is(Kind::tuple)) return Truth::unknown;
  Truth any = classes.sequence->exact() ? Truth::no : Truth::unknown;
  for (const Value one : classes.sequence->items()) {
    const Truth result = one.is(Kind::class_) || is_flat(one) ? any_class(one, holds) : Truth::unknown;
    if (result == Truth::yes) return result;
    if (result == Truth::unknown) any = result;
  }
  return any;
}

}  // namespace

Value instantiate(State& state, Class& type, const Arguments& arguments) {
  if (type.is_builtin && type.builtin_kind != Kind::instance) return convert(state, type.builtin_kind, arguments);
  if (type.is_standard && !type.is_exception)
    return call_unknown(state, standard_object(), arguments).with(Value::not_none);
  if (metaclass_takes_calls(type)) return call_unknown(state, unknown(), arguments).with(Value::not_none);

  const Value allocator = class_attribute(type, "__new__"_name);
  const Value made = allocator.is(Kind::static_method)
                         ? call_on(state, value_of(&type), allocator.pair->first, arguments)
                         : allocate(state, type, arguments);
  if (!made.is(Kind::instance) || !inherits(made.instance->type, &type)) return made;

  // `__new__` may have chosen a subclass.
  Class& chosen = *made.instance->type;
  const Value initialiser = class_attribute(chosen, "__init__"_name).plain();
  const uint32_t abandoned = state.unfollowed_calls;
  if (initialiser.is(Kind::function) || initialiser.is(Kind::native)) {
    if (call_on(state, made, initialiser, arguments).raised()) return raised();
  } else if (!type.is_exception) {
    call_on(state, made, initialiser.is_unknown() ? initialiser : unknown(), arguments);
    // The `__init__` that `dataclass` writes ends by calling this.
    if (const Value hook = class_attribute(chosen, "__post_init__"_name); hook.is(Kind::function)) {
      skip_function(state, *hook.function, {{&made, 1}, {}, true});
    }
  }
  if (state.unfollowed_calls != abandoned) escape(state, made);
  return made;
}

void add_base_methods(State& state) {
  for (const Native& method : base_methods)
    state.heap.put(state.types.object->attributes, &method.name, value_of(&method));
}

Truth is_instance(State& state, Value value, Value classes) {
  if (value.is_unknown()) return Truth::unknown;
  const Class* type = state.types.of(value);
  return any_class(classes, [&](const Class& wanted) {
    if (&wanted == state.types.object || (&wanted == state.types.type && value.is(Kind::class_))) return Truth::yes;
    if (wanted.is_standard && !wanted.metaclass.is_absent() && !value.is(Kind::instance)) {
      return fits_abstract_class(value, wanted);
    }
    if (type != nullptr) return derives_from(*type, wanted);
    // What has no modelled class is still no string, number or container.
    const Kind kind = wanted.builtin_kind;
    const bool is_plain_data = kind < Kind::set || (kind == Kind::set && !value.is(Kind::set));
    if (wanted.is_builtin && kind == value.kind && kind != Kind::set) return Truth::yes;
    return is_plain_data || (kind == Kind::class_ && !value.is(Kind::class_)) ? Truth::no : Truth::unknown;
  });
}

Truth is_subclass(Value type, Value classes) {
  if (!type.is(Kind::class_)) return Truth::unknown;
  return any_class(classes, [&](const Class& wanted) { return derives_from(*type.class_, wanted); });
}

}  // namespace kilter::imports
