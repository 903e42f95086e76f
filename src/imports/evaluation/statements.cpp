#include "imports/evaluation/statements.h"

#include <algorithm>

#include "imports/evaluation/attributes.h"
#include "imports/evaluation/branches.h"
#include "imports/evaluation/calls.h"
#include "imports/evaluation/definitions.h"
#include "imports/evaluation/exceptions.h"
#include "imports/evaluation/expressions.h"
#include "imports/evaluation/handlers.h"
#include "imports/evaluation/items.h"
#include "imports/evaluation/mutation.h"
#include "imports/evaluation/operators.h"
#include "imports/modules/import_statements.h"
#include "support/scoped.h"
#include "support/text.h"

namespace kilter::imports {
namespace {

using syntax::Node;
using syntax::NodeKind;

bool unpack(State& state, const Node& target, Value value, Dict* into) {
  const std::span<const Node> targets = target.children();
  const Sequence* sequence = consume(state, value);
  if (sequence == nullptr) return false;
  // A target may be an element of the list that is being unpacked.
  const std::span<const Value> items =
      (value.is(Kind::list) ? state.heap.sequence(Kind::tuple, sequence->items()).sequence : sequence)->items();
  const auto star = std::ranges::find_if(targets, [](const Node& node) { return node.is(NodeKind::starred); });
  const bool fits = star == targets.end() ? items.size() == targets.size() : items.size() + 1 >= targets.size();
  if (!sequence->exact()) {
    return std::ranges::all_of(targets, [&](const Node& node) { return assign(state, node, unknown(), into); });
  }
  if (!fits) return !raise_unproven(state, state.types.value_error).raised();
  size_t next = 0;
  for (const Node& node : targets) {
    const size_t count = node.is(NodeKind::starred) ? items.size() + 1 - targets.size() : 1;
    const Value item =
        node.is(NodeKind::starred) ? state.heap.sequence(Kind::list, items.subspan(next, count)) : items[next];
    if (!assign(state, node, state.facts.tag(item, value.fact), into)) return false;
    next += count;
  }
  return true;
}

/// A flag depends on the decision under which it was set: `except ImportError: HAS_TORCH = False`.
Value tagged_by_guard(State& state, Value value) {
  const Guard& guard = state.frame->guard;
  if (guard.last == 0 || guard.distance > 0) return value;
  const bool is_flag = value.is(Kind::none) || value.is(Kind::boolean);
  return is_flag || (value.is_constant() && state.active.handling != nullptr) ? state.facts.tag(value, guard.last)
                                                                              : value;
}

Flow run_assignment(State& state, const Node& value_node, std::span<const Node> targets) {
  const Value value = tagged_by_guard(state, evaluate(state, value_node));
  if (value.raised()) return Flow::raise;
  for (const Node& target : targets) {
    if (!assign(state, target, value)) return Flow::raise;
  }
  return Flow::next;
}

Flow run_augmented_assignment(State& state, const Node& statement) {
  const Value old = evaluate(state, statement[0]);
  if (old.raised()) return Flow::raise;
  const Value operand = evaluate(state, statement[1]);
  if (operand.raised()) return Flow::raise;
  const Value result = apply_in_place(state, statement.op, old, operand);
  if (result.raised()) return Flow::raise;
  // Storing the same container again would, on an uncertain path, only lose what is known of the place.
  if (old.is_container() && result.kind == old.kind && result.object == old.object) return Flow::next;
  return assign(state, statement[0], result) ? Flow::next : Flow::raise;
}

Flow run_annotated_assignment(State& state, const Node& statement) {
  if (statement[2].present() && run_assignment(state, statement[2], {&statement[0], 1}) == Flow::raise) {
    return Flow::raise;
  }
  if (state.frame->kind == Frame::Kind::function) return Flow::next;
  state.heap.put(*state.frame->variables, "__annotations__"_name, unknown(Value::truthy | Value::not_none));
  return flow_of(evaluate_annotation(state, statement[1]));
}

Flow run_raise(State& state, const Node& statement) {
  if (!statement[0].present()) {
    if (state.active.handling == nullptr) return flow_of(raise_unproven(state, state.types.exception));
    state.exception = state.active.handling;
    return Flow::raise;
  }
  const uint32_t start = state.heap.now();
  Value exception = evaluate(state, statement[0]);
  if (exception.is(Kind::class_)) exception = call_with(state, exception, {});
  if (exception.raised()) return Flow::raise;
  if (!exception.is(Kind::instance)) {
    // An exception of a class that is not known, which any handler might match.
    auto* type = state.heap.make<Class>();
    *type = *state.types.exception;
    type->has_unknown_base = true;
    exception = value_of(make_exception(state, type, {}));
  }
  const FactId facts = exception.instance->birth > start ? exception.instance->fact : 0;
  return flow_of(raise_explicitly(state, exception.instance, facts));
}

Flow run_assert(State& state, const Node& statement) {
  if (truth(state, state.builtins->get("__debug__"_hash)) == Truth::no) return Flow::next;
  const Condition condition = test(state, statement[0]);
  if (condition.raised) return Flow::raise;
  if (condition.truth == Truth::unknown) state.active.risks |= risk::other_error;
  if (condition.truth != Truth::no) return Flow::next;
  const Scoped guard(state.frame->guard);
  decide(state, condition.fact);
  const Value message = statement[1].present() ? evaluate(state, statement[1]) : none();
  if (message.raised()) return Flow::raise;
  Instance* exception = make_exception(state, state.types.assertion_error, message.is_string() ? message.view() : "");
  return flow_of(raise_explicitly(state, exception, message.fact));
}

Flow run_return(State& state, const Node& statement) {
  Value value = statement[0].present() ? evaluate(state, statement[0]) : none();
  if (value.raised()) return Flow::raise;
  Frame& frame = *state.frame;
  if (value.is_constant()) value = state.facts.tag(value, frame.decisions);
  frame.returned = frame.may_have_returned ? join(frame.returned, value).plain() : value;
  return Flow::return_;
}

Flow run_statement(State& state, const Node& statement) {
  switch (statement.kind) {
    case NodeKind::expression: return flow_of(evaluate(state, statement[0]));
    case NodeKind::assign: return run_assignment(state, statement[0], statement.children_from(1));
    case NodeKind::augmented_assign: return run_augmented_assignment(state, statement);
    case NodeKind::annotated_assign: return run_annotated_assignment(state, statement);
    case NodeKind::type_alias: store_variable(state, statement[0].text, standard_object()); return Flow::next;
    case NodeKind::delete_:
      for (const Node& target : statement.children()) {
        if (!assign(state, target, absent())) return Flow::raise;
      }
      return Flow::next;
    case NodeKind::return_: return run_return(state, statement);
    case NodeKind::raise: return run_raise(state, statement);
    case NodeKind::assert_: return run_assert(state, statement);
    case NodeKind::break_: return Flow::break_;
    case NodeKind::continue_: return Flow::continue_;
    case NodeKind::global:
    case NodeKind::nonlocal:
      if (state.frame->kind == Frame::Kind::module) return Flow::next;
      for (const Node& name : statement.children()) {
        const Kind declaration = statement.is(NodeKind::global) ? Kind::global : Kind::nonlocal;
        state.heap.put(*state.frame->variables, name.text, marker(declaration));
      }
      return Flow::next;
    case NodeKind::import: return run_import(state, statement);
    case NodeKind::import_from: return run_import_from(state, statement);
    case NodeKind::if_: return run_if(state, statement);
    case NodeKind::while_: return run_while(state, statement);
    case NodeKind::for_: return run_for(state, statement);
    case NodeKind::match: return run_match(state, statement);
    case NodeKind::with: return run_with(state, statement);
    case NodeKind::try_: return run_try(state, statement);
    case NodeKind::function:
    case NodeKind::class_: return run_definition(state, statement);
    default: return Flow::next;
  }
}

/// Goes on after a statement that raised without proof: whatever it was to bind is unknown.
bool recover(State& state, const Node& statement) {
  const Frame& frame = *state.frame;
  const Instance* exception = state.exception;
  if (!frame.recovers || frame.tries > 0 || exception == nullptr) return false;
  const bool is_examined = state.run.is_examining && frame.kind == Frame::Kind::function;
  if (exception->failure != nullptr && !is_examined) return false;
  if (exception->type == state.types.system_exit && frame.globals->owner->is_users) return false;
  // An arm that ends in a `raise` is dropped at its fork.
  if (state.active.uncertain_since != 0 && statement.is(NodeKind::raise)) return false;
  // A handler further out may be what this function of the user's counts on.
  if (frame.kind != Frame::Kind::module && state.active.tries > 0) return false;
  drop_exception(state);
  const bool is_compound = statement.kind >= NodeKind::if_ && statement.kind <= NodeKind::match;
  for_each_bound_name(statement, [&](const Name* name) {
    if (name->text == "*") {
      frame.variables->open = true;
    } else if (!is_compound || frame.variables->get(name).kind < Kind::function) {
      store_variable(state, name, unknown());
    }
  });
  return true;
}

void for_each_target_name(const Node& target, FunctionRef<void(const Name*)> visit) {
  if (target.is(NodeKind::name)) visit(target.text);
  if (!target.is(NodeKind::tuple) && !target.is(NodeKind::list) && !target.is(NodeKind::starred)) return;
  for (const Node& part : target.children()) for_each_target_name(part, visit);
}

}  // namespace

Flow run_block(State& state, const Node& block) {
  Frame& frame = *state.frame;
  const bool charged = !frame.is_model();
  for (const Node& statement : block.children()) {
    if (charged && ++state.active.steps > state.active.deadline && !frame.sets_budgets) return flow_of(abandon(state));
    frame.offset = statement.offset;
    const Flow flow = run_statement(state, statement);
    if (flow != Flow::next && (flow != Flow::raise || !recover(state, statement))) return flow;
  }
  return Flow::next;
}

bool assign(State& state, const Node& target, Value value, Dict* into) {
  switch (target.kind) {
    case NodeKind::name:
      if (into != nullptr) {
        state.heap.put(*into, target.text, value);
      } else {
        store_variable(state, target.text, value);
      }
      return true;
    case NodeKind::starred: return assign(state, target[0], value, into);
    case NodeKind::tuple:
    case NodeKind::list:
      if (!value.is_absent()) return unpack(state, target, value, into);
      return std::ranges::all_of(target.children(), [&](const Node& part) { return assign(state, part, value); });
    case NodeKind::attribute: {
      const Value object = evaluate(state, target[0]);
      return !object.raised() && !set_attribute(state, object, attribute_name(state, target[1]), value).raised();
    }
    case NodeKind::subscript: {
      const Value container = evaluate(state, target[0]);
      if (container.raised()) return false;
      if (target[1].is(NodeKind::slice)) {
        const std::optional<Slice> slice = evaluate_slice(state, target[1]);
        return slice && !set_slice(state, container, *slice, value).raised();
      }
      const Value index = evaluate(state, target[1]);
      return !index.raised() && !set_item(state, container, index, value).raised();
    }
    default: return true;
  }
}

void for_each_bound_name(const Node& statement, FunctionRef<void(const Name*)> visit) {
  switch (statement.kind) {
    case NodeKind::assign:
      for (const Node& target : statement.children_from(1)) for_each_target_name(target, visit);
      return;
    case NodeKind::augmented_assign:
    case NodeKind::annotated_assign:
    case NodeKind::type_alias:
    case NodeKind::function:
    case NodeKind::class_: for_each_target_name(statement[0], visit); return;
    case NodeKind::alias:
      // `import a.b` binds `a`, but a name for that would have to be made, and such a variable is rarely in doubt.
      visit(statement[1].present() ? statement[1].text : statement[0].text);
      return;
    case NodeKind::for_:
    case NodeKind::match_case: for_each_target_name(statement[0], visit); break;
    case NodeKind::with_item: for_each_target_name(statement[1], visit); return;
    case NodeKind::block:
    case NodeKind::import:
    case NodeKind::import_from:
    case NodeKind::if_:
    case NodeKind::while_:
    case NodeKind::with:
    case NodeKind::try_:
    case NodeKind::handler:
    case NodeKind::match: break;
    default: return;
  }
  for (const Node& part : statement.children()) for_each_bound_name(part, visit);
}

}  // namespace kilter::imports
