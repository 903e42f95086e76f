#include "imports/evaluation/attributes.h"

#include <algorithm>

#include "imports/evaluation/calls.h"
#include "imports/evaluation/exceptions.h"
#include "imports/evaluation/mutation.h"
#include "imports/models/methods.h"
#include "imports/modules/module_attributes.h"
#include "support/text.h"

namespace kilter::imports {
namespace {

Value perhaps_there(State& state, uint8_t flags = 0) {
  return state.risky(risk::attribute_error, Value::maybe | flags);
}

Value lookup_in(std::span<Class* const> order, const Name* name) {
  for (const Class* base : order) {
    if (base == nullptr) return unknown(Value::maybe);
    const Value found = base->attributes.get(name);
    if (found.is_absent()) continue;
    // If it is not there, a base's definition shows through.
    return found.has(Value::maybe) && !found.is(Kind::function) ? unknown(Value::maybe) : found;
  }
  return absent();
}

bool may_have_more(const Class& type) {
  return std::ranges::any_of(type.order, [](const Class* base) { return base == nullptr || base->open; });
}

/// Whether reading it through an instance gives the same whatever the instance's `__init__` has done.
bool is_behaviour(Value attribute) {
  return attribute.is(Kind::function) || attribute.is(Kind::native) || attribute.kind >= Kind::property;
}

/// What is left once no class defines `name`: the attributes that C code gives.
Value builtin_attribute(State& state, Value object, const Class& type, const Name* name) {
  const Value inner = unwrapped(object);
  if (has_builtin_method(inner.kind, name->text)) return state.heap.pair(Kind::builtin_method, string(name), inner);
  const bool from_c = is_dunder(name->text) || type.is_exception || inner.is_number() || inner.is(Kind::bytes);
  return from_c || may_have_more(type) ? perhaps_there(state, Value::standard) : absent();
}

Value instance_attribute(State& state, Value object, const Name* name) {
  const Value intercept = special_method(object, "__getattribute__"_name);
  Value found = intercept.is(Kind::function) ? call_special(state, object, intercept, {string(name)})
                                             : find_stored_attribute(state, object, name);
  if (intercept.is(Kind::function)) {
    const bool is_refusal = found.raised() && state.exception != nullptr && state.exception->failure == nullptr;
    if (is_refusal && catch_exception(state, state.types.attribute_error)) found = absent();
    if (found.is_unknown() && object.instance->attributes->get(name).is_absent()) found.flags |= Value::maybe;
  }
  if (Module* module = object.module()) return finish_module_attribute(state, *module, name, found);
  if (!found.is_absent() && !found.has(Value::maybe)) return found;
  const Value hook = special_method(object, "__getattr__"_name);
  if (hook.is_absent() || (!found.is_absent() && !found.is_unknown())) return found;
  return found.is_absent() ? call_special(state, object, hook, {string(name)}) : found;
}

Value type_attribute(State& state, Class& type, const Name* name) {
  switch (name->hash) {
    case "__name__"_hash: return type.attributes.get(name).is_string() ? type.attributes.get(name) : string(type.name);
    case "__dict__"_hash: return type.is_builtin || type.is_standard ? standard_object() : value_of(&type.attributes);
    case "__class__"_hash: {
      Class* metaclass = state.types.of(value_of(&type));
      return metaclass != nullptr ? value_of(metaclass) : unknown(Value::truthy | Value::not_none);
    }
    default: break;
  }
  if (const Value found = class_attribute(type, name); !found.is_absent()) {
    return bind(state, found, absent(), &type).with(found.flags & Value::maybe);
  }
  if (has_builtin_method(type.builtin_kind, name->text)) return state.heap.pair(Kind::builtin_method, string(name));
  const bool from_c = is_dunder(name->text) || name->hash == "mro"_hash || type.builtin_kind != Kind::instance;
  const bool in_doubt = from_c || type.is_exception || may_have_more(type) || !type.metaclass.is_absent();
  return in_doubt ? perhaps_there(state, type.is_builtin || type.is_standard ? Value::standard : 0) : absent();
}

Value function_attribute(State& state, Function& function, const Name* name) {
  if (function.attributes != nullptr) {
    if (const Value found = function.attributes->get(name); !found.is_absent()) return found;
  }
  switch (name->hash) {
    case "__name__"_hash:
      return function.open && function.closure != nullptr ? unknown(Value::truthy) : string(function.name());
    case "__module__"_hash: return function.globals->get("__name__"_hash).or_else(unknown());
    case "__globals__"_hash: return value_of(function.globals);
    case "__dict__"_hash: return value_of(namespace_of(state, value_of(&function)));
    default: break;
  }
  const bool in_doubt = function.open || (function.attributes != nullptr && function.attributes->open);
  return in_doubt || is_dunder(name->text) ? perhaps_there(state, Value::standard) : absent();
}

Value super_attribute(State& state, const Pair& super, const Name* name) {
  const Value self = super.second;
  Class* type = self.is(Kind::class_) ? self.class_ : state.types.of(self);
  if (type == nullptr) return perhaps_there(state);
  const auto start = std::ranges::find(type->order, super.first.class_);
  if (start == type->order.end()) return perhaps_there(state);
  const Value found = lookup_in({start + 1, type->order.end()}, name);
  if (found.is_unknown()) escape(state, self);
  if (!found.is_absent()) return bind(state, found, self.is(Kind::class_) ? absent() : self, type);
  return builtin_attribute(state, self, *type, name);
}

Value wrapper_attribute(State& state, Value object, const Name* name) {
  if (object.is(Kind::property) && (name->hash == "setter"_hash || name->hash == "deleter"_hash)) {
    return state.heap.pair(Kind::builtin_method, string(name), object);
  }
  if (object.is(Kind::method) && name->hash == "__self__"_hash) return object.pair->second;
  const bool wraps_function = object.pair->first.is(Kind::function);
  if (wraps_function && (name->hash == "__func__"_hash || name->hash == "fget"_hash)) return object.pair->first;
  if (wraps_function && object.is(Kind::method)) return find_attribute(state, object.pair->first, name);
  return perhaps_there(state, Value::standard);
}

}  // namespace

Value class_attribute(const Class& type, const Name* name) { return lookup_in(type.order, name); }

Value special_method(Value object, const Name* name) {
  if (!object.is(Kind::instance)) return absent();
  const Value found = class_attribute(*object.instance->type, name);
  return found.is(Kind::native) ? absent() : found;
}

Value bind(State& state, Value attribute, Value instance, Class* type) {
  attribute = attribute.plain();
  const bool through_class = instance.is_absent();
  switch (attribute.kind) {
    case Kind::native:
      if (!attribute.native->name.text.starts_with("__") || attribute.native->name.hash == "__new__"_hash) {
        return attribute;
      }
      [[fallthrough]];
    case Kind::function:
    case Kind::generator_context: return through_class ? attribute : state.heap.pair(Kind::method, attribute, instance);
    case Kind::static_method: return attribute.pair->first;
    case Kind::class_method: return state.heap.pair(Kind::method, attribute.pair->first, value_of(type));
    case Kind::property:
    case Kind::cached_property: return through_class ? attribute : call_with(state, attribute.pair->first, {instance});
    case Kind::instance: {
      const Value getter = special_method(attribute, "__get__"_name);
      if (getter.is_absent()) return attribute;
      return call_special(state, attribute, getter, {instance.or_else(none()), value_of(type)});
    }
    default: return attribute;
  }
}

Value find_stored_attribute(State& state, Value instance, const Name* name) {
  Instance& self = *instance.instance;
  Class* type = self.type;
  const Value inherited =
      type == state.types.module && !name->text.starts_with("__") ? absent() : class_attribute(*type, name);
  if (inherited.is(Kind::property)) return bind(state, inherited, instance, type);
  if (name->hash == "__class__"_hash) return value_of(type);
  if (name->hash == "__dict__"_hash) return value_of(self.attributes);

  const Value own = self.attributes->get(name);
  const bool has_own = !own.is_absent() && !own.is(Kind::unbound);
  if (has_own && !own.has(Value::maybe)) return own;
  if (has_own) return inherited.is_absent() || inherited.is(Kind::cached_property) ? own : unknown();
  if (inherited.is_absent()) {
    if (self.is_module) return may_have_more(*type) ? unknown(Value::maybe) : absent();
    const Value builtin = builtin_attribute(state, instance, *type, name);
    return builtin.is_absent() && self.attributes->open ? perhaps_there(state) : builtin;
  }
  if (self.attributes->open && !self.is_module && !is_behaviour(inherited) && !inherited.is_unknown()) {
    escape(state, inherited);
    return unknown();
  }
  const Value bound = bind(state, inherited, instance, type);
  if (inherited.is(Kind::cached_property) && !bound.raised()) write_entry(state, *self.attributes, name, bound);
  return bound.with(inherited.flags & Value::maybe);
}

Value find_attribute(State& state, Value object, const Name* name) {
  switch (object.kind) {
    case Kind::unknown:
      // Code that looks for its caller's namespace mostly does so to add names to it.
      if (name->hash == "f_globals"_hash || name->hash == "__all__"_hash) open_module(state, *state.active.module);
      return perhaps_there(state, object.flags & Value::standard);
    case Kind::instance: {
      const Value found = instance_attribute(state, object, name);
      const bool is_part =
          object.fact != 0 && !object.instance->is_module && (found.is_constant() || found.is(Kind::tuple));
      return is_part ? state.facts.tag(found, object.fact) : found;
    }
    case Kind::class_: return type_attribute(state, *object.class_, name);
    case Kind::function: return function_attribute(state, *object.function, name);
    case Kind::super: return super_attribute(state, *object.pair, name);
    default: break;
  }
  if (object.kind >= Kind::method) return wrapper_attribute(state, object, name);
  if (object.is(Kind::native)) return perhaps_there(state, Value::standard);
  Class* type = state.types.of(object);
  if (name->hash == "__class__"_hash && type != nullptr) return value_of(type);
  // A list may be standing in for a view, a range or a deque.
  const Value found = builtin_attribute(state, object, *state.types.object, name);
  return found.is_absent() && object.is_container() ? perhaps_there(state, Value::standard) : found;
}

Value probe_attribute(State& state, Value object, const Name* name) {
  const uint8_t risks = state.active.risks;
  const Value found = find_attribute(state, object, name);
  state.active.risks = risks | (state.active.risks & static_cast<uint8_t>(~risk::attribute_error));
  if (!found.raised()) return found;
  const Failure* failure = state.exception != nullptr ? state.exception->failure : nullptr;
  if (!catch_exception(state, state.types.attribute_error)) return found;
  // A missing name further in is hidden too, but then a lazy module has failed, and what it has is anyone's guess.
  return failure != nullptr && failure->name != name->text ? unknown(Value::maybe) : absent();
}

Value get_attribute(State& state, Value object, const Name* name) {
  const Value found = find_attribute(state, object, name);
  if (found.has(Value::maybe)) state.active.risks |= risk::attribute_error;
  Module* module = object.module();
  if (module != nullptr && found.is_unknown() && found.has(Value::maybe)) return read_unresolved(state, *module, name);
  if (!found.is_absent()) return found.plain();
  if (module != nullptr) return raise_missing_name(state, *module, name, state.types.attribute_error);
  if (object.is(Kind::none)) {
    return raise_because_of(state, state.types.attribute_error, object,
                            "'NoneType' object has no attribute '" + std::string(name->text) + "'");
  }
  return raise_unproven(state, state.types.attribute_error);
}

Value peek_attribute(Value object, const Name& name) {
  if (object.is(Kind::class_)) return class_attribute(*object.class_, &name);
  if (object.is(Kind::function) && object.function->attributes != nullptr)
    return object.function->attributes->get(&name);
  if (!object.is(Kind::instance)) return absent();
  if (name.hash == "__dict__"_hash) return value_of(object.instance->attributes);
  if (name.hash == "__class__"_hash) return value_of(object.instance->type);
  const Value own = object.instance->attributes->get(&name);
  return own.is_absent() ? class_attribute(*object.instance->type, &name) : own;
}

Dict* namespace_of(State& state, Value object) {
  if (object.is(Kind::instance)) return object.instance->attributes;
  if (object.is(Kind::class_)) return object.class_->is_builtin ? nullptr : &object.class_->attributes;
  if (!object.is(Kind::function)) return nullptr;
  if (object.function->attributes == nullptr) {
    object.function->attributes = state.heap.make<Dict>();
    object.function->attributes->birth = object.function->birth;
  }
  return object.function->attributes;
}

Value store_attribute(State& state, Value object, const Name* name, Value value) {
  if (object.is(Kind::instance)) {
    Instance& instance = *object.instance;
    if (name->hash == "__class__"_hash || name->hash == "__dict__"_hash) {
      if (value.is(Kind::class_)) instance.type = value.class_;
      if (value.is(Kind::dict) && !instance.is_module) instance.attributes = value.dict;
      if (value.is_unknown() || (value.is(Kind::dict) && instance.is_module)) instance.attributes->open = true;
      return none();
    }
    const Value inherited = class_attribute(*instance.type, name);
    if (inherited.is(Kind::property) && !value.is_absent()) {
      const Value setter = inherited.pair->second;
      return setter.is_omitted() ? none() : call_with(state, setter, {object, value});
    }
    if (const Value setter = special_method(inherited, "__set__"_name); !setter.is_absent() && !value.is_absent()) {
      return call_special(state, inherited, setter, {object, value});
    }
  }
  if (Dict* attributes = namespace_of(state, object)) {
    write_entry(state, *attributes, name, value);
  } else {
    if (object.is_unknown() && !object.has(Value::standard)) state.stray_attributes.insert(name->hash);
    escape(state, value);
  }
  return none();
}

Value set_attribute(State& state, Value object, const Name* name, Value value) {
  const Value hook = special_method(object, value.is_absent() ? "__delattr__"_name : "__setattr__"_name);
  if (!hook.is(Kind::function)) return store_attribute(state, object, name, value);
  return value.is_absent() ? call_special(state, object, hook, {string(name)})
                           : call_special(state, object, hook, {string(name), value});
}

}  // namespace kilter::imports
