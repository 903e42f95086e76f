#include "imports/evaluation/branches.h"

#include <algorithm>
#include <ranges>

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

bool has_possible_exit(const Frame& frame) {
  if (frame.may_have_returned) return true;
  for (const Loop* loop = frame.loop; loop != nullptr; loop = loop->outer) {
    if (loop->broke.taken || loop->continued.taken) return true;
  }
  return false;
}

void make_rest_uncertain(State& state) { state.active.uncertain_since = state.heap.now(); }

void restore(State& state, const std::vector<Binding>& bindings) {
  for (const Binding& binding : bindings) store_variable(state, binding.name, binding.value);
}

void join_into_variables(State& state, const std::vector<Binding>& bindings) {
  for (const auto& [name, value] : bindings)
    store_variable(state, name, join(state.frame->variables->get(name), value));
}

/// Remembers an arm that left by `return`, `break` or `continue` while the other goes on.
void note_exit(State& state, const Arm& arm) {
  Loop* loop = state.frame->loop;
  if (arm.flow == Flow::return_ || loop == nullptr) return;
  PossibleExit& exit = arm.flow == Flow::break_ ? loop->broke : loop->continued;
  exit.taken = true;
  exit.bindings.insert(exit.bindings.end(), arm.bindings.begin(), arm.bindings.end());
}

void drop(State& state, const Arm& arm) {
  state.exception = arm.exception;
  drop_exception(state);
}

Flow continue_with(State& state, const Arm& arm) {
  restore(state, arm.bindings);
  state.exception = arm.exception;
  return arm.flow;
}

/// What an arm's bindings are sorted by.
std::string_view name_of(const Binding& binding) { return binding.name->text; }

void join_arms(State& state, const Arm& first, const Arm& second) {
  const Dict& variables = *state.frame->variables;
  std::vector<Binding> joined = second.bindings;
  for (const Binding& binding : first.bindings) {
    if (!std::ranges::binary_search(second.bindings, binding.name->text, {}, name_of))
      joined.push_back({binding.name, variables.get(binding.name)});
  }
  restore(state, first.bindings);
  join_into_variables(state, joined);
}

/// One `for` or `while` statement that is running.
class RunningLoop {
 public:
  explicit RunningLoop(State& state)
      : state_(state),
        frame_(*state.frame),
        loop_{.outer = frame_.loop},
        certainty_(state.active.uncertain_since),
        deadline_(state.active.steps + loop_budget) {
    frame_.loop = &loop_;
  }
  RunningLoop(const RunningLoop&) = delete;
  RunningLoop& operator=(const RunningLoop&) = delete;
  ~RunningLoop() { frame_.loop = loop_.outer; }

  /// A loop in a function is limited by the function's budget.
  [[nodiscard]] bool exhausted() const { return frame_.sets_budgets && state_.active.steps > deadline_; }

  /// False once the loop has ended.
  bool round(FunctionRef<Flow()> body) {
    const uint32_t certainty = state_.active.uncertain_since;
    Flow flow = body();
    if (loop_.continued.taken) {
      if (flow == Flow::raise && drop_exception(state_)) flow = Flow::next;
      if (flow == Flow::return_) frame_.may_have_returned = true;
      if (flow == Flow::break_) loop_.broke.taken = true;
      if (flow != Flow::raise) flow = Flow::next;
      join_into_variables(state_, std::exchange(loop_.continued, {}).bindings);
      if (!has_possible_exit(frame_)) state_.active.uncertain_since = certainty;
    }
    flow_ = flow == Flow::continue_ ? Flow::next : flow;
    return flow_ == Flow::next;
  }

  bool possible_round(FunctionRef<Flow()> body) {
    return round([&] { return run_either(state_, body, [] { return Flow::next; }); });
  }

  Flow finish(const Node& otherwise) {
    frame_.loop = loop_.outer;
    const bool may_have_broken = loop_.broke.taken;
    if (may_have_broken) {
      if (flow_ == Flow::raise && drop_exception(state_)) flow_ = Flow::break_;
      if (flow_ == Flow::return_) frame_.may_have_returned = true;
      if (flow_ == Flow::return_) flow_ = Flow::break_;
      join_into_variables(state_, loop_.broke.bindings);
      if (!has_possible_exit(frame_)) state_.active.uncertain_since = certainty_;
    }
    if (flow_ != Flow::next) return flow_ == Flow::break_ ? Flow::next : flow_;
    if (!may_have_broken || !otherwise.present()) return run_block(state_, otherwise);
    return run_either(state_, [&] { return run_block(state_, otherwise); }, [] { return Flow::next; });
  }

 private:
  State& state_;
  Frame& frame_;
  Loop loop_;
  uint32_t certainty_;
  uint64_t deadline_;
  Flow flow_ = Flow::next;
};

/// One round is about to stand for any number, so what the body sets may already have been set.
void forget_counters(State& state, const Node& body) {
  for_each_bound_name(body, [&](const Name* name) {
    if (state.frame->variables->get(name).is_constant()) store_variable(state, name, unknown());
  });
}

/// After `if flag: ...`, a flag that the arm has set to False is false whichever way the test went.
Flow run_if_flag(State& state, const Name* flag, const Node& block) {
  Arm taken = run_arm(state, [&] { return run_block(state, block); });
  const bool lowers =
      taken.flow == Flow::next && std::ranges::any_of(taken.bindings, [&](const Binding& bound) {
        const Value value = bound.value;
        return *bound.name == *flag && value.is(Kind::boolean) && value.integer == 0 && !value.has(Value::maybe);
      });
  const Flow flow = merge_arms(state, std::move(taken), run_arm(state, [] { return Flow::next; }));
  if (lowers) store_variable(state, flag, unknown(Value::falsy));
  return flow;
}

Flow run_cases(State& state, std::span<const Node> cases) {
  if (cases.empty()) return Flow::next;
  const auto matched = [&] {
    for (const Node& name : cases[0][0].children()) store_variable(state, name.text, unknown());
    if (cases[0][1].present() && evaluate(state, cases[0][1]).raised()) return Flow::raise;
    return run_block(state, cases[0][2]);
  };
  return run_either(state, matched, [&] { return run_cases(state, cases.subspan(1)); });
}

}  // namespace

Journal::Journal(State& state) : state_(state), start_(state.journal.size()) { ++state.frame->journals; }

Journal::~Journal() {
  if (--state_.frame->journals == 0) state_.journal.resize(start_);
}

std::vector<Binding> Journal::undo() {
  Dict& variables = *state_.frame->variables;
  const std::span<const Binding> written = std::span(state_.journal).subspan(start_);
  std::vector<Binding> reached;
  reached.reserve(written.size());
  for (const Binding& old : written) reached.push_back({old.name, variables.get(old.name)});
  for (const Binding& old : std::views::reverse(written)) state_.heap.put(variables, old.name, old.value);
  state_.journal.resize(start_);
  // A loop writes the same few names again and again.
  std::ranges::stable_sort(reached, {}, name_of);
  const auto repeats = std::ranges::unique(reached, {}, [](const Binding& binding) { return binding.name->hash; });
  reached.erase(repeats.begin(), repeats.end());
  return reached;
}

Arm run_arm(State& state, FunctionRef<Flow()> path) {
  Frame& frame = *state.frame;
  Journal journal(state);
  const UncertainPath uncertain(state);
  const uint32_t start = state.active.uncertain_since;
  const Scoped guard(frame.guard);
  decide(state, 0);
  const Flow flow = path();
  if (flow == Flow::return_) frame.may_have_returned = true;
  return {flow, journal.undo(), std::exchange(state.exception, nullptr), state.active.uncertain_since != start};
}

Flow merge_arms(State& state, Arm first, Arm second) {
  if (first.abandoned() || second.abandoned()) return flow_of(abandon(state));
  if (first.may_have_left || second.may_have_left) make_rest_uncertain(state);
  // Let `first` be the arm that goes on furthest. Of two that raise, that is one without proof.
  const bool both_raise = first.flow == Flow::raise && second.flow == Flow::raise;
  if (both_raise ? second.exception->failure == nullptr : second.flow < first.flow) std::swap(first, second);
  if (first.flow == Flow::break_ && second.flow == Flow::continue_) std::swap(first, second);

  if (second.flow == Flow::raise) {
    if (!both_raise) drop(state, second);
    const Flow flow = continue_with(state, first);
    // A handler may catch it, and then what the arm has bound so far lives on.
    if (state.frame->tries > 0) join_into_variables(state, second.bindings);
    return flow;
  }
  if (first.flow == second.flow) {
    if (first.flow != Flow::return_) join_arms(state, first, second);
    return first.flow;
  }
  note_exit(state, second);
  make_rest_uncertain(state);
  return continue_with(state, first);
}

Flow run_either(State& state, FunctionRef<Flow()> first, FunctionRef<Flow()> second) {
  Arm taken = run_arm(state, first);
  if (taken.abandoned()) return flow_of(abandon(state));
  return merge_arms(state, std::move(taken), run_arm(state, second));
}

bool ends_in_raise(const Node& block) { return block.size > 0 && block.children().back().is(NodeKind::raise); }

bool ends_in_jump(const Node& block) {
  if (block.size == 0) return false;
  const NodeKind last = block.children().back().kind;
  return last == NodeKind::return_ || last == NodeKind::break_ || last == NodeKind::continue_;
}

Flow run_if(State& state, const Node& statement) {
  const Condition condition = test(state, statement[0]);
  if (condition.raised) return Flow::raise;
  const bool may_hold = condition.truth == Truth::unknown;
  // An arm that only checks and raises would be dropped, so it need not run.
  const auto is_idle = [&](const Node& arm) {
    return ends_in_raise(arm) && (state.frame->tries == 0 || arm.size == 1);
  };
  if (may_hold && !is_idle(statement[1]) && !is_idle(statement[2])) {
    if (statement[0].is(NodeKind::name) && !statement[2].present())
      return run_if_flag(state, statement[0].text, statement[1]);
    return run_either(
        state, [&] { return run_block(state, statement[1]); }, [&] { return run_block(state, statement[2]); });
  }
  if (may_hold) state.active.risks |= risk::anything;
  const bool holds = may_hold ? !is_idle(statement[1]) : condition.truth == Truth::yes;
  const Guard outer = state.frame->guard;
  decide(state, may_hold ? 0 : condition.fact);
  const Flow flow = run_block(state, statement[holds ? 1 : 2]);
  // After `if found: return`, the rest of the function is that test's other arm.
  if (!ends_in_jump(statement[holds ? 2 : 1])) {
    const bool was_first = state.frame->kind == Frame::Kind::function && outer.distance > 0;
    state.frame->guard = was_first ? Guard{.conditional = true} : outer;
  }
  return flow;
}

Flow run_match(State& state, const Node& statement) {
  if (evaluate(state, statement[0]).raised()) return Flow::raise;
  constexpr size_t most_cases = 64;
  const std::span<const Node> cases = statement.children_from(1);
  if (cases.size() > most_cases) return flow_of(raise_unproven(state, state.types.exception));
  return run_cases(state, cases);
}

Flow run_for(State& state, const Node& statement) {
  const Value iterable = evaluate(state, statement[1]);
  Sequence* sequence = iterable.raised() ? nullptr : iterate(state, iterable);
  if (sequence == nullptr) return Flow::raise;
  const Guard outer = state.frame->guard;
  decide(state, state.facts.combine(iterable.fact, sequence->fact));

  RunningLoop loop(state);
  Value item;
  const auto body = [&] {
    state.frame->offset = statement.offset;
    return assign(state, statement[0], item) ? run_block(state, statement[2]) : Flow::raise;
  };
  // The round for the unknown rest of a long sequence stands for its doubtful items too.
  constexpr uint32_t longest_in_doubt = 32;
  const bool skips_doubtful = sequence->open && sequence->size > longest_in_doubt;
  charge_items(state, sequence->size);
  bool going = true;
  uint32_t index = sequence->position;
  for (; going && index < sequence->size && !loop.exhausted(); ++index) {
    const bool may_be_absent = sequence->data[index].has(Value::maybe);
    if (may_be_absent && skips_doubtful) continue;
    item = state.facts.tag(sequence->data[index].plain(), iterable.fact);
    if (iterable.is(Kind::iterator)) sequence->position = index + 1;
    going = may_be_absent ? loop.possible_round(body) : loop.round(body);
    // The body may have taken items too.
    if (iterable.is(Kind::iterator)) index = std::max(index, sequence->position - 1);
  }
  if (going && (sequence->open || index < sequence->size)) {
    item = unknown();
    forget_counters(state, statement[2]);
    going = loop.possible_round(body);
  }
  if (going && sequence->pending_exception != nullptr) {
    state.exception = std::exchange(sequence->pending_exception, nullptr);
    loop.round([] { return Flow::raise; });
  }
  const Flow flow = loop.finish(statement[3]);
  // What follows a search in a function is what happens when nothing was found.
  if (state.frame->kind != Frame::Kind::function) state.frame->guard = outer;
  return flow;
}

Flow run_while(State& state, const Node& statement) {
  // A loop that waits on something unmodelled would never end.
  constexpr int most_rounds = 256;
  const Scoped guard(state.frame->guard);
  RunningLoop loop(state);
  const auto body = [&] { return run_block(state, statement[1]); };
  for (int rounds = 0;; ++rounds) {
    state.frame->offset = statement.offset;
    const Condition condition = test(state, statement[0]);
    if (condition.raised) return Flow::raise;
    if (condition.truth == Truth::no) break;
    decide(state, 0);
    const bool in_doubt = rounds > 1 && has_possible_exit(*state.frame);
    if (condition.truth == Truth::unknown || in_doubt || rounds == most_rounds || loop.exhausted()) {
      forget_counters(state, statement[1]);
      loop.possible_round(body);
      break;
    }
    if (!loop.round(body)) break;
  }
  return loop.finish(statement[2]);
}

}  // namespace kilter::imports
