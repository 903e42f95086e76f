#include "imports/evaluation/displays.h"

#include "imports/evaluation/budget.h"
#include "imports/evaluation/exceptions.h"
#include "imports/evaluation/expressions.h"
#include "imports/evaluation/items.h"
#include "imports/evaluation/mutation.h"
#include "imports/evaluation/statements.h"
#include "support/scoped.h"

namespace kilter::imports {
namespace {

using syntax::Node;
using syntax::NodeKind;

/// Adds a value, or what a starred one holds. False if it raises.
bool add_element(State& state, Sequence& into, const Node& element) {
  const bool starred = element.is(NodeKind::starred);
  const Value value = evaluate(state, starred ? element[0] : element);
  if (value.raised()) return false;
  if (!starred) {
    state.heap.append(into, state.uncertain_for(into) ? value.with(Value::maybe) : value);
    return true;
  }
  const Sequence* items = consume(state, value);
  if (items != nullptr) extend_items(state, into, *items);
  return items != nullptr;
}

/// Adds `key: value`, or what `**value` holds. False if it raises.
bool add_entry(State& state, Dict& into, const Node& key_node, const Node& value_node) {
  const Value key = key_node.present() ? evaluate(state, key_node) : absent();
  const Value value = key.raised() ? key : evaluate(state, value_node);
  if (value.raised()) return false;
  if (!key.is_absent()) {
    write_key(state, into, key, value);
  } else if (const Value more = unwrapped(value); more.is(Kind::dict)) {
    write_entries(state, into, *more.dict);
  } else {
    open_dict(state, into);
  }
  return true;
}

class Comprehension {
 public:
  Comprehension(State& state, const Node& node, Value result)
      : state_(state), node_(node), result_(result), deadline_(state.active.steps + loop_budget) {}

  /// False if it raises.
  bool run_clause(size_t index, Value iterable) {
    const Sequence* sequence = iterable.raised() ? nullptr : consume(state_, iterable);
    if (sequence == nullptr) return false;
    for (const Value item : sequence->items()) {
      if (!state_.frame->is_model()) ++state_.active.steps;
      if (state_.active.steps > (state_.frame->sets_budgets ? deadline_ : state_.active.deadline)) {
        result_.object->open = true;
        return state_.frame->sets_budgets || !abandon(state_).raised();
      }
      const auto round = [&] { return run_round(index, state_.facts.tag(item.plain(), iterable.fact)); };
      if (!(item.has(Value::maybe) ? possibly(round) : round())) return false;
    }
    result_.object->open |= sequence->open;
    return !sequence->open || !may_be_for_its_effects() || possibly([&] { return run_round(index, unknown()); });
  }

 private:
  /// Otherwise little comes of a round for the unknown rest, and packages have too many to spend one on each.
  [[nodiscard]] bool may_be_for_its_effects() const {
    const bool starts_statement = node_.offset == state_.frame->offset;
    return node_[0].is(NodeKind::named) || starts_statement || state_.frame->globals->owner->is_users;
  }

  bool run_round(size_t clause, Value item) {
    return assign(state_, node_[clause][0], item, &state_.frame->scope->variables) && run_conditions(clause, 2);
  }

  bool possibly(FunctionRef<bool()> path) {
    const UncertainPath uncertain(state_);
    return path() || drop_exception(state_);
  }

  bool run_conditions(size_t clause, size_t index) {
    if (index < node_[clause].size) {
      const Condition condition = test(state_, node_[clause][index]);
      if (condition.raised || condition.truth == Truth::no) return !condition.raised;
      result_.object->fact = state_.facts.combine(result_.object->fact, condition.fact);
      const auto rest = [&] { return run_conditions(clause, index + 1); };
      return condition.truth == Truth::yes ? rest() : possibly(rest);
    }
    if (clause + 1 < node_.size) return run_clause(clause + 1, evaluate(state_, node_[clause + 1][1]));
    if (!result_.is(Kind::dict)) return add_element(state_, *result_.sequence, node_[0]);
    if (node_[0].is(NodeKind::tuple)) return add_entry(state_, *result_.dict, node_[0][0], node_[0][1]);
    result_.dict->open = true;
    return true;
  }

  State& state_;
  const Node& node_;
  Value result_;
  uint64_t deadline_;
};

}  // namespace

Value evaluate_elements(State& state, const Node& node) {
  const Value result = state.heap.sequence(node.is(NodeKind::tuple) ? Kind::tuple : Kind::list);
  result.sequence->data = state.heap.arena().allocate_array<Value>(node.size);
  result.sequence->capacity = node.size;
  for (const Node& element : node.children()) {
    if (!add_element(state, *result.sequence, element)) return raised();
  }
  return node.is(NodeKind::set) ? make_set(state, *result.sequence) : result;
}

Value evaluate_dict(State& state, const Node& node) {
  const Value result = state.heap.table(Kind::dict);
  state.heap.reserve(*result.dict, node.size / 2);
  for (size_t i = 0; i + 1 < node.size; i += 2) {
    if (!add_entry(state, *result.dict, node[i], node[i + 1])) return raised();
  }
  return result;
}

Value evaluate_comprehension(State& state, const Node& node) {
  Frame& frame = *state.frame;
  const Value iterable = evaluate(state, node[1][1]);
  if (iterable.raised()) return iterable;
  const bool is_generator = node.is(NodeKind::generator);
  const Value result = node.is(NodeKind::dict_comprehension)
                           ? state.heap.table(Kind::dict)
                           : state.heap.sequence(is_generator ? Kind::iterator : Kind::list);
  const Scoped scope(frame.scope, state.heap.acquire_scope(frame.scope));
  const Scoped depth(frame.comprehensions, frame.comprehensions + 1);
  const bool finished = Comprehension(state, node, result).run_clause(1, iterable);
  state.heap.release_scope(frame.scope);
  if (!finished) {
    if (!is_generator || state.exception == nullptr) return raised();
    result.sequence->pending_exception = std::exchange(state.exception, nullptr);
  }
  return node.is(NodeKind::set_comprehension) ? make_set(state, *result.sequence) : result;
}

}  // namespace kilter::imports
