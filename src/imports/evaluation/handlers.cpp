#include "imports/evaluation/handlers.h"

#include <algorithm>

#include "imports/evaluation/attributes.h"
#include "imports/evaluation/branches.h"
#include "imports/evaluation/calls.h"
#include "imports/evaluation/exceptions.h"
#include "imports/evaluation/expressions.h"
#include "imports/evaluation/mutation.h"
#include "imports/evaluation/operators.h"
#include "imports/evaluation/statements.h"
#include "support/scoped.h"

namespace kilter::imports {
namespace {

using syntax::Node;

/// The class or tuple of classes that a handler names.
Value handled_types(State& state, const Node& handler) {
  if (!handler[0].present()) return value_of(state.types.base_exception);
  const Scoped risks(state.active.risks);
  const Scoped exception(state.exception);
  const Value types = evaluate(state, handler[0]);
  return types.raised() ? unknown() : types;
}

Truth matches(const State& state, const Instance& exception, Value types) {
  if (exception.type == state.types.crash) return Truth::no;
  if (types.is(Kind::class_)) {
    if (inherits(exception.type, types.class_)) return Truth::yes;
    if (!exception.type->has_unknown_base) return Truth::no;
    return types.class_ == state.types.base_exception || types.class_ == state.types.exception ? Truth::yes
                                                                                               : Truth::unknown;
  }
  if (!types.is(Kind::tuple)) return Truth::unknown;
  Truth any = types.sequence->exact() ? Truth::no : Truth::unknown;
  for (const Value type : types.sequence->items()) {
    const Truth one = matches(state, exception, type.is(Kind::class_) ? type : unknown());
    if (one == Truth::yes) return one;
    if (one == Truth::unknown) any = one;
  }
  return any;
}

uint8_t risks_handled(const State& state, Value types) {
  if (types.is(Kind::class_)) return risk_of(state, types.class_);
  if (!types.is(Kind::tuple)) return risk::anything;
  uint8_t risks = 0;
  for (const Value type : types.sequence->items())
    risks |= risks_handled(state, type.is(Kind::class_) ? type : unknown());
  return risks;
}

/// `exception` is null where the handler runs only as a possibility.
Flow run_handler(State& state, const Node& handler, Instance* exception) {
  const Scoped handling(state.active.handling, exception);
  const Scoped handlers(state.frame->handlers, state.frame->handlers + 1);
  if (handler[1].present()) {
    store_variable(state, handler[1].text,
                   exception != nullptr ? value_of(exception) : unknown(Value::truthy | Value::not_none));
  }
  const Flow flow = run_block(state, handler[2]);
  if (handler[1].present()) store_variable(state, handler[1].text, absent());
  return flow;
}

/// The names that the body did not get to bind remember why, for the NameError that a later use of one raises.
void mark_unbound(State& state, const Node& body, FactId fact) {
  if (state.frame->kind != Frame::Kind::module) return;
  for_each_bound_name(body, [&](const Name* name) {
    if (state.frame->variables->get(name).is_absent())
      store_variable(state, name, {.kind = Kind::unbound, .fact = fact});
  });
}

Flow handle(State& state, const Node& statement, const Node& handler, Instance* exception) {
  note_caught(state, *exception);
  const Guard outer = state.frame->guard;
  const FactId fact = exception->failure != nullptr ? state.facts.caught(*exception->failure) : 0;
  exception->fact = fact;
  if (fact != 0) mark_unbound(state, statement[0], fact);
  decide(state, fact);
  const Flow flow = run_handler(state, handler, exception);
  // Where success would have left the function or loop, what follows happens because of this exception.
  if (ends_in_jump(statement[0]) || ends_in_jump(statement[1])) {
    state.frame->guard.last = state.facts.combine(outer.last, fact);
  } else {
    state.frame->guard = outer;
  }
  return flow;
}

/// Offers the exception to each handler in turn.
Flow dispatch(State& state, const Node& statement, std::span<const Node> handlers, Instance* exception, uint8_t risks) {
  if (handlers.empty()) {
    state.exception = exception;
    return Flow::raise;
  }
  const Value types = handled_types(state, handlers[0]);
  const Truth match = matches(state, *exception, types);
  const auto caught = [&] { return handle(state, statement, handlers[0], exception); };
  const auto passed_on = [&] { return dispatch(state, statement, handlers.subspan(1), exception, risks); };
  if (match == Truth::unknown) return run_either(state, caught, passed_on);
  if (match == Truth::yes) {
    // A catch-all may be catching only a gap in the model, unless the body raises for the sake of the handler.
    const Place raise = state.last_raise;
    const bool is_meant =
        raise.source == state.frame->source && raise.offset > statement.offset && raise.offset < statement[3].offset;
    if (exception->failure != nullptr || is_meant || risks_handled(state, types) != risk::anything) return caught();
    return run_either(state, caught, [&] {
      for_each_bound_name(statement[0], [&](const Name* name) { store_variable(state, name, unknown()); });
      return run_block(state, statement[1]);
    });
  }
  // Something that was not followed may have raised first, and been caught here.
  if ((risks & risks_handled(state, types)) == 0 || ends_in_raise(handlers[0][2])) return passed_on();
  return run_either(state, [&] { return run_handler(state, handlers[0], nullptr); }, passed_on);
}

Flow run_possible_handlers(State& state, std::span<const Node* const> handlers) {
  const auto first = [&] {
    if (!state.checked_module().is_users) return run_handler(state, *handlers[0], nullptr);
    // A fallback for other versions is meant to fail here, and deserves no warning.
    const Scoped tries(state.active.tries, state.active.tries + 1);
    const Flow flow = run_handler(state, *handlers[0], nullptr);
    const bool has_failed = flow == Flow::raise && state.exception != nullptr;
    return has_failed ? flow_of(raise_unproven(state, state.exception->type)) : flow;
  };
  if (handlers.size() == 1) return first();
  return run_either(state, first, [&] { return run_possible_handlers(state, handlers.subspan(1)); });
}

std::vector<const Node*> possible_handlers(State& state, std::span<const Node> handlers, uint8_t& risks) {
  std::vector<const Node*> possible;
  for (const Node& handler : handlers) {
    if (risks == 0) break;
    const uint8_t handled = risks_handled(state, handled_types(state, handler));
    if ((risks & handled) == 0) continue;
    if (ends_in_raise(handler[2])) {
      risks = risk::anything;
      continue;
    }
    possible.push_back(&handler);
    // These two stand for many classes, of which a narrow handler takes only some.
    risks &= static_cast<uint8_t>(handled == risk::anything ? 0 : ~handled | risk::other_error | risk::package_error);
  }
  return possible;
}

Flow run_try_and_handlers(State& state, const Node& statement) {
  Frame& frame = *state.frame;
  const std::span<const Node> handlers = statement.children_from(3);
  if (handlers.empty()) return run_block(state, statement[0]);

  const uint8_t outer_risks = std::exchange(state.active.risks, 0);
  Arm completed;
  std::vector<const Node*> possible;
  uint8_t risks = 0;
  {
    Journal journal(state);
    {
      const Scoped tries(frame.tries, frame.tries + 1);
      const Scoped all_tries(state.active.tries, state.active.tries + 1);
      completed.flow = run_block(state, statement[0]);
    }
    risks = frame.is_standard() ? 0 : state.active.risks;
    state.active.risks = risks;
    if (completed.flow != Flow::raise) possible = possible_handlers(state, handlers, state.active.risks);
    state.active.risks |= outer_risks;
    if (!possible.empty()) completed.bindings = journal.undo();
  }
  if (completed.flow == Flow::raise) {
    Instance* exception = std::exchange(state.exception, nullptr);
    return exception == nullptr ? Flow::raise : dispatch(state, statement, handlers, exception, risks);
  }
  const auto otherwise = [&] { return completed.flow == Flow::next ? run_block(state, statement[1]) : completed.flow; };
  if (possible.empty()) return otherwise();

  const auto succeeded = [&] {
    for (const auto& [name, value] : completed.bindings) store_variable(state, name, value);
    return otherwise();
  };
  return run_either(state, succeeded, [&] {
    for (const auto& [name, value] : completed.bindings) {
      store_variable(state, name, join(frame.variables->get(name), value));
    }
    return run_possible_handlers(state, possible);
  });
}

Flow run_with_items(State& state, const Node& statement, size_t index);

/// Runs the body of the `with` from inside the generator, at its `yield`, so that its handlers see what is raised.
Flow run_in_generator(State& state, const Pair& context, FunctionRef<Flow(Value)> body) {
  Frame* frame = state.frame;
  const Activation outer = state.active;
  std::optional<Flow> flow;
  uint32_t certainty_after = outer.uncertain_since;
  const auto resume = [&](Value entered) {
    if (flow) return none();
    // The body runs once whichever way the generator reaches its `yield`, and on its own budget.
    const Scoped current(state.frame, frame);
    const Scoped certainty(state.active.uncertain_since, outer.uncertain_since);
    const Scoped deadline(state.active.deadline, outer.deadline);
    const uint64_t start = state.active.steps;
    flow = body(certainty.saved() == outer.uncertain_since ? entered : unknown());
    certainty_after = state.active.uncertain_since;
    if (frame->sets_budgets) state.active.steps = start;
    return *flow == Flow::raise ? raised() : none();
  };
  const FunctionRef<Value(Value)> on_yield(resume);
  const Value result = run_generator_context(state, context, on_yield);
  state.active.uncertain_since = certainty_after;
  if (result.raised()) return Flow::raise;
  if (!flow) return body(unknown());
  return *flow == Flow::raise ? Flow::next : *flow;
}

Flow exit_with_exception(State& state, Value manager, const Node& statement) {
  Instance* exception = std::exchange(state.exception, nullptr);
  Truth suppressed = manager.has(Value::standard) || exception->type == state.types.crash ? Truth::no : Truth::unknown;
  if (manager.is(Kind::instance) && suppressed == Truth::unknown) {
    const Scoped handling(state.active.handling, exception);
    const Value result =
        call_method(state, manager, "__exit__"_name, {value_of(exception->type), value_of(exception), unknown()});
    if (result.raised()) return Flow::raise;
    suppressed = result.has(Value::standard) ? Truth::no : truth(state, result);
  }
  state.exception = exception;
  if (suppressed == Truth::no) return Flow::raise;
  if (suppressed == Truth::yes) {
    note_caught(state, *std::exchange(state.exception, nullptr));
    return Flow::next;
  }
  drop_exception(state);
  for_each_bound_name(statement[0], [&](const Name* name) {
    if (state.frame->variables->get(name).is_absent()) store_variable(state, name, unknown(Value::maybe));
  });
  return Flow::next;
}

/// Such as a test's `pytest.raises(...)` or `self.assertRaises(...)`.
bool expects_failure(const Node& manager) {
  if (!manager.is(syntax::NodeKind::call)) return false;
  const Node& callee = manager[0].is(syntax::NodeKind::attribute) ? manager[0][1] : manager[0];
  return callee.is(syntax::NodeKind::name) &&
         (callee.text->text.ends_with("raises") || callee.text->text.starts_with("assertRaises"));
}

Flow run_with_items(State& state, const Node& statement, size_t index) {
  if (index == statement.size) return run_block(state, statement[0]);
  const Node& item = statement[index];
  const Value manager = evaluate(state, item[0]);
  if (manager.raised()) return Flow::raise;
  const Scoped tries(state.active.tries, state.active.tries + (expects_failure(item[0]) ? 1 : 0));
  const auto body = [&](Value entered) {
    if (entered.raised() || (item[1].present() && !assign(state, item[1], entered))) return Flow::raise;
    return run_with_items(state, statement, index + 1);
  };
  if (manager.is(Kind::generator_context) && !manager.pair->second.is_absent()) {
    return run_in_generator(state, *manager.pair, body);
  }
  const bool known = manager.is(Kind::instance) && statement.op != syntax::Op::async;
  const Flow flow =
      body(known ? call_method(state, manager, "__enter__"_name, {}) : unknown(manager.flags & Value::standard));
  if (flow == Flow::raise) return state.exception != nullptr ? exit_with_exception(state, manager, statement) : flow;
  if (known && call_method(state, manager, "__exit__"_name, {none(), none(), none()}).raised()) return Flow::raise;
  return flow;
}

}  // namespace

Flow run_try(State& state, const Node& statement) {
  const Flow flow = run_try_and_handlers(state, statement);
  if (!statement[2].present() || (flow == Flow::raise && state.exception == nullptr)) return flow;
  Instance* exception = std::exchange(state.exception, nullptr);
  const Flow last = run_block(state, statement[2]);
  if (last != Flow::next) return last;
  state.exception = exception;
  return flow;
}

Flow run_with(State& state, const Node& statement) { return run_with_items(state, statement, 1); }

}  // namespace kilter::imports
