#include "imports/evaluation/exceptions.h"

#include <algorithm>

#include "imports/evaluation/budget.h"
#include "loader/link_map.h"

namespace kilter::imports {
namespace {

/// How much a failure tells. Code that tries several libraries in turn fails on all but one for want of the file.
int weight(const Failure& failure) {
  const Failure& root = failure.root();
  if (root.kind == Failure::Kind::load) return root.load->fault == LoadFault::not_found ? 3 : 4;
  if (root.is_native()) return 4;
  return root.kind == Failure::Kind::missing_module || root.kind == Failure::Kind::raised ? 1 : 2;
}

const Failure* most_telling(const std::vector<const Failure*>& failures) {
  const auto best = std::ranges::max_element(failures, {}, [](const Failure* failure) { return weight(*failure); });
  return best == failures.end() ? nullptr : *best;
}

/// These say that a program has gone wrong inside, and never that an environment is unfit.
bool is_internal_error(const State& state, const Class* type) {
  const Types& types = state.types;
  return inherits(type, types.lookup_error) || inherits(type, types.type_error) ||
         inherits(type, types.stop_iteration) || inherits(type, types.not_implemented_error) ||
         inherits(type, types.attribute_error);
}

/// Its status may be 0, or the script ends itself for no reason that lies in the environment, and so has started well.
bool may_be_clean_exit(const State& state, const Instance& exception, const Facts::Basis& basis) {
  if (exception.type != state.types.system_exit) return false;
  const std::vector<Place> stack = running_statements(state);
  const bool is_own = !stack.empty() && stack.back().source == stack.front().source;
  if (is_own && basis.observations.empty() && basis.caught.empty()) return true;
  const Value arguments = exception.attributes->get("args"_hash);
  const Value status = arguments.is(Kind::tuple) && arguments.sequence->size > 0 ? arguments.sequence->data[0] : none();
  return !status.is_string() && (!status.is_integer() || status.integer == 0);
}

/// A function of another package that has nothing left in it but this `raise`.
bool only_raises(const Frame& frame, bool is_import_error) {
  if (frame.function == nullptr || frame.function->owner != nullptr || frame.guard.distance == 0) return false;
  // One that a factory makes mostly holds a place until the package is set up, unless it stands for a missing import.
  if (frame.function->closure != nullptr && !is_import_error) return false;
  return frame.tries == 0 && !frame.caller->is_model() &&
         frame.caller->globals->owner->top_package() != frame.globals->owner->top_package();
}

/// Nothing if the decisions that led here prove nothing. 0 if there were none.
std::optional<FactId> grounds(const State& state, const Class* type) {
  const Frame& frame = *state.frame;
  const Guard& guard = frame.guard;
  const bool is_import_error = inherits(type, state.types.import_error);
  if (is_internal_error(state, type)) return std::nullopt;
  // A test of the platform inside a function mostly picks between variants, and says nothing about this call.
  const auto telling = [&](FactId fact) {
    return fact > (frame.kind == Frame::Kind::module || is_import_error ? 0 : state.last_platform_fact);
  };
  if (guard.distance <= 1 && telling(guard.last)) return guard.last;
  if (is_import_error && telling(guard.enclosing)) return guard.enclosing;
  if ((frame.kind == Frame::Kind::module && !guard.conditional) || only_raises(frame, is_import_error)) return 0;
  return std::nullopt;
}

}  // namespace

Instance* make_exception(State& state, Class* type, std::string_view message) {
  Instance* exception = state.heap.instance(type);
  exception->attributes->open = true;
  if (message.empty()) return exception;
  const Value text = state.heap.string(message);
  state.heap.put(*exception->attributes, "args"_name, state.heap.tuple({text}));
  if (inherits(type, state.types.import_error)) state.heap.put(*exception->attributes, "msg"_name, text);
  return exception;
}

Value raise_unproven(State& state, Class* type) {
  state.last_raise = {};
  state.exception = make_exception(state, type, {});
  return raised();
}

Value raise_proven(State& state, Class* type, Failure failure) {
  state.exception = make_exception(state, type, failure.message);
  if (type != state.types.crash) failure.message = describe_exception(*state.exception);
  // A fallback that is missing too says less than the library which failed to load before it.
  if (const Instance* handled = state.active.handling; handled != nullptr && handled->failure != nullptr) {
    if (failure.cause == nullptr && !failure.is_native() && handled->failure->root().is_native()) {
      failure.cause = handled->failure;
    }
  }
  state.exception->failure = &keep_failure(state, std::move(failure));
  return raised();
}

Value raise_because_of(State& state, Class* type, Value culprit, std::string_view message) {
  const Failure* cause = most_telling(state.facts.basis(culprit.fact).caught);
  // Inside a function, the `global` statement that was to replace the value may not have been followed.
  if (cause == nullptr || state.frame->kind == Frame::Kind::function) return raise_unproven(state, type);
  return raise_proven(state, type, {.message = std::string(message), .cause = cause});
}

Value raise_explicitly(State& state, Instance* exception, FactId message_facts) {
  state.exception = exception;
  state.last_raise = {state.frame->source, state.frame->offset};
  if (exception->failure != nullptr) return raised();
  const Instance* handled = state.active.handling;
  const Failure* context = handled != nullptr && state.frame->handlers > 0 ? handled->failure : nullptr;
  const std::optional<FactId> fact = grounds(state, exception->type);
  if (!fact && context == nullptr) return raised();

  Facts::Basis basis = state.facts.basis(state.facts.combine(fact.value_or(0), message_facts));
  if (context != nullptr) basis.caught.insert(basis.caught.begin(), context);
  if (may_be_clean_exit(state, *exception, basis)) return raised();
  exception->failure = &keep_failure(state, {.message = describe_exception(*exception),
                                             .observations = std::move(basis.observations),
                                             .cause = most_telling(basis.caught)});
  return raised();
}

Value abandon(State& state) {
  ++state.active.abandonments;
  state.exception = nullptr;
  return raised();
}

std::vector<Place> running_statements(const State& state) {
  std::vector<Place> stack;
  for (const Frame* frame = state.frame; frame != nullptr; frame = frame->caller) {
    if (!frame->is_model()) stack.push_back({frame->source, frame->offset});
  }
  std::ranges::reverse(stack);
  return stack;
}

const Failure& keep_failure(State& state, Failure failure) {
  const std::vector<Place> running = running_statements(state);
  failure.stack.insert(failure.stack.begin(), running.begin(), running.end());
  note_progress(state);
  return state.failures.emplace_back(std::move(failure));
}

std::string describe_exception(const Instance& exception) {
  std::string text(exception.type->name->text);
  const Value arguments = exception.attributes->get("args"_hash);
  if (arguments.is(Kind::tuple) && arguments.sequence->size > 0 && arguments.sequence->data[0].is_string()) {
    text.append(": ").append(arguments.sequence->data[0].view());
  }
  return text;
}

bool catch_exception(State& state, const Class* type) {
  if (state.exception == nullptr || !inherits(state.exception->type, type)) return false;
  state.exception = nullptr;
  return true;
}

uint8_t risk_of(const State& state, const Class* type) {
  const Types& types = state.types;
  if (type == types.exception || type == types.base_exception || type->has_unknown_base) return risk::anything;
  if (inherits(type, types.import_error)) return risk::import_error;
  if (inherits(type, types.attribute_error)) return risk::attribute_error;
  if (inherits(type, types.name_error)) return risk::name_error;
  return type->is_builtin || type->is_standard ? risk::other_error : risk::package_error;
}

bool drop_exception(State& state) {
  const Instance* exception = std::exchange(state.exception, nullptr);
  if (exception == nullptr) return false;
  state.active.risks |= risk_of(state, exception->type);
  // An extension has no frame, so what it does would pass for its importer's doing.
  const bool is_users = state.checked_module().is_users && state.active.tries == 0 &&
                        state.active.module->origin != Module::Origin::extension;
  // The user's own `raise` on such a path is a check that they meant to make.
  const Failure* failure = exception->failure;
  const bool is_own = failure != nullptr && failure->kind == Failure::Kind::raised && failure->cause == nullptr &&
                      !failure->stack.empty() && failure->stack.back().source == state.checked_frame().source;
  if (failure != nullptr && is_users && !is_own) {
    state.run.outcome.possible.push_back(exception->failure);
  }
  return true;
}

void note_caught(State& state, const Instance& exception) {
  if (exception.failure == nullptr || !state.certain()) return;
  const Failure* root = &exception.failure->root();
  std::vector<const Failure*>& swallowed = state.run.outcome.swallowed;
  if (swallowed.empty() || swallowed.back() != root) swallowed.push_back(root);
}

void decide(State& state, FactId fact) {
  Frame& frame = *state.frame;
  frame.guard = {.conditional = true, .last = fact, .enclosing = state.facts.combine(frame.guard.enclosing, fact)};
  if (fact == 0) return;
  if (frame.kind == Frame::Kind::function) frame.decisions = state.facts.combine(frame.decisions, fact);
  if (fact > state.last_platform_fact) ++state.progress;
}

}  // namespace kilter::imports
