#include <algorithm>
#include <array>

#include "imports/evaluation/attributes.h"
#include "imports/evaluation/calls.h"
#include "imports/evaluation/exceptions.h"
#include "imports/evaluation/expressions.h"
#include "imports/evaluation/formatting.h"
#include "imports/evaluation/instances.h"
#include "imports/evaluation/items.h"
#include "imports/evaluation/mutation.h"
#include "imports/evaluation/operators.h"
#include "imports/evaluation/statements.h"
#include "imports/models/catalogue.h"
#include "imports/models/methods.h"
#include "imports/modules/import_statements.h"
#include "imports/modules/importing.h"
#include "support/scoped.h"
#include "support/text.h"

namespace kilter::imports {
namespace {

/// What a module turns out to lack is a fact about the environment.
FactId absence_fact(State& state, Value object, const Name* name) {
  const Module* module = object.module();
  if (module != nullptr && module->origin == Module::Origin::extension && !module->is_standard) {
    return state.facts.observe(Observation::Kind::file, module->file);
  }
  if (module == nullptr || module->top_package() == state.checked_module().top_package()) return 0;
  return module->is_standard ? state.python_version
                             : state.facts.observe(Observation::Kind::missing_name, module->file, name->text);
}

Value builtin_getattr(Call& call) {
  State& state = call.state;
  const Value name = unwrapped(call[1]);
  if (!name.is_string()) return state.risky(call.size() > 2 ? 0 : risk::attribute_error);
  if (call.size() < 3) return get_attribute(state, call[0], name.text);
  const Value found = probe_attribute(state, call[0], name.text);
  if (found.is_absent())
    return state.facts.tag(call[2], call[2].is_constant() ? absence_fact(state, call[0], name.text) : 0);
  return found.has(Value::maybe) ? join(found, call[2]).plain() : found;
}

Value builtin_hasattr(Call& call) {
  const Value name = unwrapped(call[1]);
  const Value found = name.is_string() ? probe_attribute(call.state, call[0], name.text) : unknown(Value::maybe);
  if (found.is_absent()) return call.state.facts.tag(boolean(false), absence_fact(call.state, call[0], name.text));
  return found.raised() ? found : boolean(found.has(Value::maybe) ? Truth::unknown : Truth::yes);
}

/// Also `delattr`, which has no third argument.
Value builtin_setattr(Call& call) {
  const Value name = unwrapped(call[1]);
  if (name.is_string()) return set_attribute(call.state, call[0], name.text, call[2]).raised() ? raised() : none();
  if (call[2].is_absent()) return none();
  if (Module* module = call[0].module()) open_module(call.state, *module);
  if (Dict* attributes = namespace_of(call.state, call[0]);
      attributes != nullptr && call.state.checked_module().is_users)
    open_dict(call.state, *attributes);
  escape(call.state, call[0]);
  escape(call.state, call[2]);
  return none();
}

Value builtin_callable(Call& call) {
  const Value value = call[0];
  if (value.is_unknown()) return boolean(Truth::unknown);
  if (value.is(Kind::instance)) {
    const Value method = special_method(value, "__call__"_name);
    return boolean(method.has(Value::maybe) ? Truth::unknown : truth_of(!method.is_absent()));
  }
  return boolean(value.kind >= Kind::property ? Truth::unknown : truth_of(value.kind >= Kind::function));
}

Value builtin_locals(Call& call) {
  const Frame& frame = *call.state.frame;
  if (frame.kind != Frame::Kind::function) return value_of(frame.variables);
  const Value snapshot = call.state.heap.table(Kind::dict);
  write_entries(call.state, *snapshot.dict, *frame.variables);
  snapshot.dict->open = frame.function->closure != nullptr;
  return snapshot;
}

Value builtin_vars(Call& call) {
  if (call.size() == 0) return builtin_locals(call);
  const Value names = find_attribute(call.state, call[0], "__dict__"_name);
  return names.or_else(unknown()).plain();
}

Value builtin_dir(Call& call) {
  State& state = call.state;
  const Module* module = call[0].module();
  const Value hook = module != nullptr
                         ? module->attributes->get("__dir__"_hash).or_else(special_method(call[0], "__dir__"_name))
                         : absent();
  const Value names = call.size() == 0 ? builtin_locals(call) : value_of(namespace_of(state, call[0]));
  if (names.dict == nullptr) return unknown(Value::not_none);
  const Arguments none_given;
  Call plainly{state, none_given};
  Sequence* sorted = sorted_items(plainly, *list_of(state, *names.dict, DictPart::keys).sequence);
  // What a class, a base or a hook adds is left unknown.
  sorted->open |= call.size() > 0 && (module == nullptr || !hook.is_absent());
  return value_of(Kind::list, sorted);
}

Value builtin_super(Call& call) {
  if (call.size() == 2)
    return call[0].is(Kind::class_) ? call.state.heap.pair(Kind::super, call[0], call[1]) : unknown();
  const Frame& frame = *call.state.frame;
  const Function* function = frame.function;
  if (function == nullptr || function->owner == nullptr || function->parameters().empty()) return unknown();
  const Value self = frame.variables->get(function->parameters()[0][0].text);
  return call.state.heap.pair(Kind::super, value_of(function->owner), self.or_else(unknown()));
}

Value builtin_import(Call& call) {
  State& state = call.state;
  const Value name = unwrapped(call.get(0, "name"_hash));
  const Value globals = call.get(1, "globals"_hash);
  const Value names = call.get(3, "fromlist"_hash);
  const Value level = call.get(4, "level"_hash).or_else(integer(0));
  const bool is_known = name.is_string() && level.is_integer() && level.integer >= 0 && level.integer < 64 &&
                        (level.integer == 0 || globals.is(Kind::dict)) && !call.arguments.open;
  const std::string spelling = is_known ? std::string(static_cast<size_t>(level.integer), '.').append(name.view()) : "";
  const std::string full_name = is_known && level.integer > 0 ? resolve_import(*globals.dict, spelling) : spelling;
  if (full_name.empty()) return state.risky(risk::anything, Value::truthy | Value::not_none);
  const Value module = import_module(state, full_name).plain();
  const Truth wants_names = names.is_absent() ? Truth::no : truth(state, names);
  if (module.raised() || wants_names == Truth::unknown) return module.raised() ? module : unknown();
  if (wants_names == Truth::no)
    return level.integer == 0 ? import_module(state, before(full_name, '.')).plain() : module;
  for (const Value wanted : names.is_sequence() ? names.sequence->items() : std::span<Value>()) {
    if (!wanted.is_string() || !peek_attribute(module, *wanted.text).is_absent()) continue;
    const std::string submodule = full_name + "." + std::string(wanted.view());
    if (module_file_exists(state, submodule) && import_module(state, submodule).raised()) return raised();
  }
  return module;
}

/// `exec` and `eval`, of text that is known. `compile` gives its text back.
Value run_text(Call& call, bool is_expression) {
  State& state = call.state;
  Frame& outer = *state.frame;
  const Value globals = call[1].is_omitted() ? value_of(outer.globals) : call[1];
  Value variables = call[2];
  if (variables.is_omitted()) variables = call[1].is_omitted() ? builtin_locals(call) : globals;
  constexpr size_t longest = 4096;
  const bool is_known = call[0].is_string() && call[0].view().size() <= longest && globals.is(Kind::dict) &&
                        variables.is(Kind::dict) && !state.uncertain_for(*variables.dict) && !outer.is_standard();
  const Source* source =
      is_known ? &state.world.sources.text("<string>", std::string(trim(call[0].view(), " \t"))) : nullptr;
  const syntax::Node* block = source != nullptr && !source->syntax_error ? &source->parsed.block : nullptr;
  if (block == nullptr || (is_expression && (block->size != 1 || !(*block)[0].is(syntax::NodeKind::expression)))) {
    if (variables.is(Kind::dict) && !is_expression) variables.dict->open = true;
    return state.risky(risk::anything);
  }
  // The interpreter takes every namespace of globals to be some module's.
  if (globals.dict->owner == nullptr) {
    globals.dict->owner = state.heap.module(state.types.module, outer.globals->owner->name);
    globals.dict->owner->attributes = globals.dict;
  }
  Frame frame{.kind = variables.dict == globals.dict ? Frame::Kind::module : Frame::Kind::class_body,
              .sets_budgets = outer.sets_budgets,
              .recovers = false,
              .caller = &outer,
              .source = source,
              .globals = globals.dict,
              .variables = variables.dict,
              .guard = {.conditional = true}};
  const Scoped current(state.frame, &frame);
  if (is_expression) return evaluate(state, (*block)[0][0]);
  if (run_block(state, *block) != Flow::raise) return none();
  variables.dict->open = true;
  return raised();
}

constexpr std::array natives = std::to_array<Native>({
    {"getattr", builtin_getattr},
    {"hasattr", builtin_hasattr},
    {"setattr", builtin_setattr},
    {"delattr", builtin_setattr},
    {"isinstance", [](Call& call) { return boolean(is_instance(call.state, call[0], call[1])); }},
    {"issubclass", [](Call& call) { return boolean(is_subclass(call[0], call[1])); }},
    {"callable", builtin_callable},
    {"globals", [](Call& call) { return value_of(call.state.frame->globals); }},
    {"locals", builtin_locals},
    {"vars", builtin_vars},
    {"dir", builtin_dir},
    {"len", [](Call& call) { return length(call.state, call[0]); }},
    {"repr", [](Call& call) { return to_repr(call.state, call[0]); }},
    {"super", builtin_super},
    {"__import__", builtin_import},
    {"exec", [](Call& call) { return run_text(call, false); }},
    {"eval", [](Call& call) { return run_text(call, true); }},
    {"compile", [](Call& call) { return call[0].is_string() && call.size() <= 3 ? call[0] : standard_object(); }},
});

}  // namespace

std::span<const Native> builtin_functions() { return natives; }

}  // namespace kilter::imports
