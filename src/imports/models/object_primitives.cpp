#include <array>

#include "imports/evaluation/attributes.h"
#include "imports/evaluation/calls.h"
#include "imports/evaluation/mutation.h"
#include "imports/models/catalogue.h"

namespace kilter::imports {
namespace {

Value update_wrapper(State& state, Value wrapper, Value wrapped) {
  Dict* attributes = wrapper.module() == nullptr && !wrapper.is(Kind::class_) ? namespace_of(state, wrapper) : nullptr;
  if (attributes == nullptr) return wrapper.or_else(unknown());
  const bool is_function = wrapped.is(Kind::function);
  for (const Name* name : {"__name__"_name, "__module__"_name}) {
    state.heap.put(*attributes, name, is_function ? find_attribute(state, wrapped, name) : unknown(Value::not_none));
  }
  if (is_function && wrapped.function->attributes != nullptr)
    write_entries(state, *attributes, *wrapped.function->attributes);
  attributes->open |= !is_function || wrapped.function->open;
  state.heap.put(*attributes, "__wrapped__"_name, wrapped.or_else(unknown()));
  return wrapper;
}

constexpr Native wrap{"wrap", [](Call& call) { return update_wrapper(call.state, call[1], call[0]); }};

Value frame_at(State& state, const Frame* frame, int more) {
  if (frame == nullptr || frame->is_model()) return standard_object();
  const Value value = value_of(state.heap.instance(state.types.object));
  Dict& attributes = *value.instance->attributes;
  attributes.open = true;
  state.heap.put(attributes, "f_globals"_name, value_of(frame->globals));
  if (frame->kind != Frame::Kind::function) state.heap.put(attributes, "f_locals"_name, value_of(frame->variables));
  // Python has frames of the import system above a module.
  if (more > 0 && frame->kind != Frame::Kind::module)
    state.heap.put(attributes, "f_back"_name, frame_at(state, frame->caller, more - 1));
  return value;
}

Value get_frame(Call& call) {
  const Value depth = call[0].or_else(integer(0));
  const Frame* frame = depth.is_integer() ? call.state.frame : nullptr;
  for (int64_t i = 0; frame != nullptr && i < depth.integer; ++i) {
    frame = frame->kind != Frame::Kind::module ? frame->caller : nullptr;
  }
  return frame_at(call.state, frame, 3);
}

/// Whether the dict has, or may have, a value recorded for the key.
Value has_recorded(Call& call) {
  const std::optional<uint64_t> hash = key_hash(call[1]);
  return boolean(hash && call[0].is(Kind::dict) && call[0].dict->find(*hash) != nullptr);
}

constexpr std::array natives = std::to_array<Native>({
    {"unknown", [](Call&) { return unknown(); }},
    {"unknown_object", [](Call&) { return standard_object(); }},
    {"is_known", [](Call& call) { return boolean(key_hash(call[0]).has_value()); }},
    {"has_recorded", has_recorded},
    {"identity", [](Call& call) { return call[0].or_else(unknown()); }},
    {"escape",
     [](Call& call) {
       escape(call.state, call[0]);
       return call[0];
     }},
    {"update_wrapper", [](Call& call) { return update_wrapper(call.state, call[0], call.get(1, "wrapped"_hash)); }},
    {"wraps",
     [](Call& call) { return call.state.heap.pair(Kind::method, value_of(&wrap), call[0].or_else(unknown())); }},
    {"bind_method",
     [](Call& call) {
       return call.state.heap.pair(Kind::method, call[0].or_else(unknown()), call[1].or_else(unknown()));
     }},
    {"cached_property",
     [](Call& call) { return call.state.heap.pair(Kind::cached_property, call[0].or_else(unknown())); }},
    {"contextmanager",
     [](Call& call) {
       const bool is_plain = call[0].is(Kind::function) && !call[0].function->is_lambda();
       return is_plain ? call.state.heap.pair(Kind::generator_context, call[0]) : unknown(Value::not_none);
     }},
    {"get_frame", get_frame},
});

}  // namespace

std::span<const Native> object_primitives() { return natives; }

}  // namespace kilter::imports
