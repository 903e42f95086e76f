#include "imports/evaluation/functions.h"

#include <algorithm>

#include "imports/evaluation/budget.h"
#include "imports/evaluation/effects.h"
#include "imports/evaluation/exceptions.h"
#include "imports/evaluation/expressions.h"
#include "imports/evaluation/mutation.h"
#include "imports/evaluation/statements.h"
#include "imports/modules/importing.h"
#include "support/scoped.h"

namespace kilter::imports {
namespace {

using syntax::Node;
using syntax::Op;

class OwnedScope {
 public:
  OwnedScope(Heap& heap, Scope* parent) : heap_(heap), scope_(heap.acquire_scope(parent)) {}
  OwnedScope(const OwnedScope&) = delete;
  OwnedScope& operator=(const OwnedScope&) = delete;
  ~OwnedScope() { heap_.release_scope(scope_); }

  Scope& operator*() const { return *scope_; }
  Scope* operator->() const { return scope_; }

 private:
  Heap& heap_;
  Scope* scope_;
};

bool takes_keyword(const Node& parameter, const Name* name) {
  return (parameter.op == Op::none || parameter.op == Op::keyword_only) && *parameter[0].text == *name;
}

/// The keywords that no parameter is named after.
Value spare_keywords(State& state, std::span<const Node> parameters, const Arguments& arguments) {
  const Value spare = state.heap.table(Kind::dict);
  spare.dict->open = arguments.open;
  for (const auto& [name, value] : arguments.keywords) {
    const auto takes = [name = name](const Node& parameter) { return takes_keyword(parameter, name); };
    if (std::ranges::none_of(parameters, takes)) state.heap.put(*spare.dict, name, value);
  }
  return spare;
}

/// False if the arguments do not fit. Every parameter is bound all the same.
bool bind_parameters(State& state, const Function& function, const Arguments& arguments, Dict& variables) {
  const std::span<const Node> parameters = function.parameters();
  std::span<const Value> positional = arguments.positional;
  size_t keywords_left = arguments.keywords.size();
  bool fits = true;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Node& parameter = parameters[i];
    Value value = absent();
    if (parameter.op == Op::variadic) {
      value = state.heap.sequence(Kind::tuple, std::exchange(positional, {}));
      value.sequence->open = arguments.open;
    } else if (parameter.op == Op::variadic_keyword) {
      value = spare_keywords(state, parameters, arguments);
      keywords_left = 0;
    } else if (parameter.op != Op::keyword_only && !positional.empty()) {
      value = positional.front();
      positional = positional.subspan(1);
    } else if (parameter.op != Op::positional_only && keywords_left > 0) {
      value = arguments.keyword(parameter[0].text->hash);
      if (!value.is_absent()) --keywords_left;
    }
    if (value.is_absent() && !arguments.open) {
      if (function.defaults != nullptr) value = function.defaults[i];
      if (value.is_absent() && parameter[2].present()) value = evaluate(state, parameter[2]);
      fits = fits && !value.is_absent();
    }
    state.heap.put(variables, parameter[0].text, value.or_else(unknown()));
  }
  return fits && positional.empty() && keywords_left == 0;
}

/// Whether it is certainly what the call reaches, and not a wrapper or something that unseen code may have replaced.
bool is_called_as_written(const State& state, const Function& function, const Arguments& arguments) {
  if (function.closure != nullptr || function.source->role != Source::Role::package) return false;
  if (function.owner == nullptr) return true;
  const Value self = arguments.positional.empty() ? absent() : arguments.positional[0];
  const uint64_t name = function.name()->hash;
  if (name != "__init__"_hash || !self.is(Kind::instance) || state.stray_attributes.contains(name)) return false;
  return std::ranges::none_of(self.instance->type->order,
                              [](const Class* base) { return base == nullptr || base->open; });
}

/// Python's words for a keyword that is not taken, or a required argument that is not given. Empty for any other
/// misfit.
std::string describe_misfit(State& state, const Function& function, const Arguments& arguments) {
  const std::span<const Node> parameters = function.parameters();
  if (parameters.empty() || parameters.back().op != Op::variadic_keyword) {
    for (const Dict::Entry& entry : spare_keywords(state, parameters, arguments).dict->entries())
      return "got an unexpected keyword argument '" + std::string(entry.key.view()) + "'";
  }
  // Its `__defaults__` may have been set.
  if (arguments.open || function.open || function.attributes != nullptr) return {};
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Node& parameter = parameters[i];
    const bool is_optional =
        parameter.op == Op::variadic || parameter.op == Op::variadic_keyword || parameter[2].present();
    const bool is_given = (parameter.op != Op::keyword_only && i < arguments.positional.size()) ||
                          !arguments.keyword(parameter[0].text->hash).is_absent();
    if (!is_optional && !is_given)
      return "is missing the required argument '" + std::string(parameter[0].text->text) + "'";
  }
  return {};
}

/// Those two misfits are proof in a call of another package's function or class. Any other may be the model's.
Value raise_misfit(State& state, const Function& function, const Arguments& arguments) {
  const Module& module = *function.globals->owner;
  if (!state.frame->is_model() && is_called_as_written(state, function, arguments) &&
      module.top_package() != state.checked_module().top_package()) {
    if (const std::string misfit = describe_misfit(state, function, arguments); !misfit.empty()) {
      const std::string name((function.owner != nullptr ? function.owner->name : function.name())->text);
      return raise_proven(state, state.types.type_error,
                          {.kind = Failure::Kind::signature,
                           .message = name + "() " + misfit,
                           .name = name,
                           .module = std::string(module.name->text),
                           .file = module.file});
    }
  }
  if (function.source->role == Source::Role::model) return call_unknown(state, standard_object(), arguments);
  return raise_unproven(state, state.types.type_error);
}

Value result_of(State& state, Frame& frame, Flow flow) {
  if (flow == Flow::raise && (!frame.may_have_returned || !drop_exception(state))) return raised();
  if (flow == Flow::return_ || flow == Flow::raise) return frame.returned;
  return frame.may_have_returned ? join(frame.returned, none()).plain() : state.facts.tag(none(), frame.decisions);
}

Value finish_generator(State& state, Sequence* yields, Value result) {
  if (result.raised()) {
    if (state.exception == nullptr) return result;
    yields->pending_exception = std::exchange(state.exception, nullptr);
  }
  return value_of(Kind::iterator, yields);
}

/// Runs the body, with the parameters already bound in `scope`.
Value run_body(State& state, Function& function, Scope& scope, const FunctionRef<Value(Value)>* on_yield) {
  const syntax::Body* body = function.is_lambda() ? nullptr : body_of(state, function);
  const bool is_readable = function.is_lambda() || body != nullptr;
  const bool is_users = function.globals->owner->is_users;
  const bool is_model = function.source->role == Source::Role::model;
  const Frame& caller = *state.frame;
  if (!is_readable || state.active.call_depth >= deepest_call) {
    apply_effects(state, function, &scope);
    return caller.sets_budgets ? state.risky(risk::anything) : abandon(state);
  }

  Frame frame{.kind = Frame::Kind::function,
              .sets_budgets = (is_users || is_model) && caller.sets_budgets,
              .recovers = is_users && caller.recovers,
              .offset = function.node->offset,
              .caller = state.frame,
              .source = function.source,
              .globals = function.globals,
              .variables = &scope.variables,
              .scope = &scope,
              .function = &function,
              .guard = {caller.guard.conditional, static_cast<uint8_t>(caller.guard.distance + 1), caller.guard.last},
              .on_yield = on_yield};
  const bool is_generator = body != nullptr && body->is_generator && on_yield == nullptr;
  if (is_generator) frame.yields = state.heap.sequence(Kind::iterator).sequence;
  ++function.profile->calls;

  Value result;
  {
    const Scoped current(state.frame, &frame);
    const Scoped depth(state.active.call_depth, state.active.call_depth + 1);
    const Scoped certainty(state.active.uncertain_since);
    if (body != nullptr) {
      result = result_of(state, frame, run_block(state, body->block));
    } else {
      const bool spent = ++state.active.steps > state.active.deadline && !frame.sets_budgets;
      result = spent ? abandon(state) : evaluate(state, (*function.node)[1]);
    }
  }
  // The rest of the body is lost if the call is abandoned, or ends in an exception that nothing proves or awaits.
  const Instance* exception = state.exception;
  if (result.raised() && !is_model &&
      (exception == nullptr || (exception->failure == nullptr && state.active.tries == 0))) {
    apply_effects(state, function, &scope);
  }
  return is_generator ? finish_generator(state, frame.yields, result) : result;
}

/// Whether it is one of the hooks that stand for an import.
bool is_lookup(const Function& function) {
  switch (function.name()->hash) {
    case "__getattr__"_hash:
    case "find_spec"_hash:
    case "find_module"_hash:
    case "create_module"_hash:
    case "exec_module"_hash:
    case "load_module"_hash: return true;
    case "__init__"_hash: return function.owner != nullptr && function.owner->is_module;
    default: return false;
  }
}

bool is_worth_following(const State& state, const Function& function) {
  constexpr uint8_t most_abandoned = 3;
  const Profile& profile = *function.profile;
  // Recursion on unknown data explores every arm at every level, and learns nothing new.
  if (profile.running > 0 && profile.running_since != state.active.uncertain_since && !is_lookup(function))
    return false;
  if (is_lookup(function) && (function.owner == nullptr || function.name()->hash != "__getattr__"_hash)) return true;
  // A short function costs no more to follow than to skip, and its caller may be one that matters.
  const bool is_outermost = state.frame->sets_budgets;
  const uint32_t cheap = is_outermost ? 8 : 40;
  const uint32_t allowance = (is_outermost && !is_lookup(function) ? 1 : 4) * fruitless_budget;
  const uint32_t patience = profile.fruitful ? 4 : 1;
  return profile.abandoned < patience * most_abandoned &&
         (profile.fruitless_steps < patience * allowance || profile.fruitless_steps / cheap <= profile.calls);
}

/// However fruitless its calls have been, this one would import a module for the first time.
bool imports_new_module(State& state, Function& function, const Scope& scope) {
  const Name* variable = effects_of(state, function).imported_variable;
  const Value name = variable != nullptr ? scope.variables.get(variable) : absent();
  return name.is_string() && function.profile->running == 0 && state.modules->get(name.text).is_absent() &&
         module_file_exists(state, name.view());
}

Value skipped_result(State& state, Function& function, Scope& scope) {
  apply_effects(state, function, &scope);
  state.active.risks |= risk::anything;
  const Name* returned = effects_of(state, function).returned_parameter;
  return returned != nullptr ? scope.variables.get(returned).or_else(unknown()).plain() : unknown();
}

/// Runs a call that comes straight from code without a budget, and gives it one.
Value run_with_budget(State& state, Function& function, Scope& scope, const FunctionRef<Value(Value)>* on_yield) {
  Activation& active = state.active;
  const Scoped deadline(active.deadline, active.steps + (is_lookup(function) ? lookup_budget : call_budget));
  const Scoped last_deadline(active.last_deadline, active.steps + utmost_budget);
  const Value result = run_body(state, function, scope, on_yield);
  if (!result.raised() || state.exception != nullptr) return result;
  ++state.unfollowed_calls;
  return state.risky(risk::anything);
}

Value run_function(State& state, Function& function, Scope& scope, const FunctionRef<Value(Value)>* on_yield) {
  if (function.source->role == Source::Role::model) return run_body(state, function, scope, on_yield);
  // The user's own functions are followed further than any other, but not for ever.
  constexpr uint64_t users_budget = 25 * utmost_budget;
  const bool is_users = function.globals->owner->is_users && state.frame->sets_budgets;
  // An examination is of each function once, so it need not follow one of them into another.
  const bool is_spent = state.active.steps > users_budget || (state.run.is_examining && function.profile->calls > 0);
  const auto is_skipped = [&] {
    return on_yield == nullptr && !is_worth_following(state, function) && !imports_new_module(state, function, scope);
  };
  if (is_users ? is_spent : is_skipped()) {
    ++state.unfollowed_calls;
    return skipped_result(state, function, scope);
  }
  Profile& profile = *function.profile;
  const uint64_t start = state.active.steps;
  const uint64_t progress = state.progress;
  const Scoped running(profile.running, profile.running + 1);
  const Scoped running_since(profile.running_since, state.active.uncertain_since);
  const uint32_t abandonments = state.active.abandonments;
  const Value result = state.frame->sets_budgets && !is_users ? run_with_budget(state, function, scope, on_yield)
                                                              : run_body(state, function, scope, on_yield);
  const auto spent = static_cast<uint32_t>(state.active.steps - start);
  if (state.progress == progress) profile.fruitless_steps += spent;
  if (state.active.abandonments != abandonments && spent > call_budget / 2 && profile.abandoned < UINT8_MAX)
    ++profile.abandoned;
  profile.fruitful |= state.progress != progress;
  return result;
}

}  // namespace

const syntax::Body* body_of(const State& state, const Function& function) {
  return state.world.sources.body(*function.source, *(*function.node)[4].deferred);
}

Value call_function(State& state, Function& function, const Arguments& arguments) {
  if (function.node->op == Op::async) {
    skip_function(state, function, arguments);
    return standard_object();
  }
  const OwnedScope scope(state.heap, function.closure);
  if (!bind_parameters(state, function, arguments, scope->variables)) return raise_misfit(state, function, arguments);
  return run_function(state, function, *scope, nullptr);
}

Value skip_function(State& state, Function& function, const Arguments& arguments) {
  const OwnedScope scope(state.heap, function.closure);
  bind_parameters(state, function, arguments, scope->variables);
  return skipped_result(state, function, *scope);
}

void examine_users_functions(State& state) {
  const Scoped examining(state.run.is_examining, true);
  state.active.steps = 0;
  // Running one may define more.
  for (size_t i = 0; i < state.run.users_functions.size() && state.active.steps < 4 * utmost_budget; ++i) {
    Function& function = *state.run.users_functions[i];
    if (function.profile->calls > 0) continue;
    const UncertainPath uncertain(state);
    const OwnedScope scope(state.heap, function.closure);
    bind_parameters(state, function, {.open = true}, scope->variables);
    run_body(state, function, *scope, nullptr);
    state.exception = nullptr;
  }
}

Value bind_generator_context(State& state, Function& function, const Arguments& arguments) {
  const Value parameters = state.heap.table(Kind::dict);
  if (!bind_parameters(state, function, arguments, *parameters.dict)) return raise_misfit(state, function, arguments);
  return state.heap.pair(Kind::generator_context, value_of(&function), parameters);
}

Value run_generator_context(State& state, const Pair& context, const FunctionRef<Value(Value)>& on_yield) {
  Function& function = *context.first.function;
  const OwnedScope scope(state.heap, function.closure);
  for (const Dict::Entry& entry : context.second.dict->entries()) {
    state.heap.put(scope->variables, entry.hash, entry.key, entry.value);
  }
  return run_function(state, function, *scope, &on_yield);
}

}  // namespace kilter::imports
