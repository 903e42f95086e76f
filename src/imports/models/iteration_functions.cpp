#include <algorithm>
#include <array>

#include "imports/evaluation/budget.h"
#include "imports/evaluation/exceptions.h"
#include "imports/evaluation/items.h"
#include "imports/evaluation/operators.h"
#include "imports/models/catalogue.h"
#include "imports/models/methods.h"

namespace kilter::imports {
namespace {

/// `any` stops at the first item that is true, and `all` at the first that is false.
Value search_for(Call& call, Truth wanted) {
  State& state = call.state;
  Sequence* items = iterate(state, call[0]);
  if (items == nullptr) return raised();
  bool in_doubt = items->open;
  FactId fact = items->fact;
  for (const Value item : items->items()) {
    const Truth holds = truth(state, item);
    if (holds == wanted && !item.has(Value::maybe)) return state.facts.tag(boolean(wanted), item.fact);
    in_doubt |= holds != negate(wanted);
    fact = state.facts.combine(fact, item.fact);
  }
  if (in_doubt) return state.risky(items->pending_exception != nullptr ? risk::anything : 0, Value::not_none);
  if (call[0].is(Kind::iterator) && consume(state, call[0]) == nullptr) return raised();
  return state.facts.tag(boolean(negate(wanted)), fact);
}

Value new_iterator(State& state, const Sequence& like) {
  const Value iterator = state.heap.sequence(Kind::iterator);
  iterator.sequence->open = like.open;
  iterator.sequence->has_maybe = like.has_maybe;
  charge_items(state, like.size);
  return iterator;
}

Value builtin_iter(Call& call) {
  if (call[0].is(Kind::iterator)) return call[0];
  const Sequence* items = iterate(call.state, call.size() == 1 ? call[0] : unknown());
  if (items == nullptr) return raised();
  const Value iterator = new_iterator(call.state, *items);
  for (const Value item : items->items()) call.state.heap.append(*iterator.sequence, item);
  return iterator;
}

Value builtin_next(Call& call) {
  State& state = call.state;
  Sequence* items = call[0].is(Kind::iterator) ? call[0].sequence : nullptr;
  if (items == nullptr || !items->exact()) return state.risky(risk::other_error);
  if (items->position == items->size) {
    if (consume(state, call[0]) == nullptr) return raised();
    return call.size() > 1 ? call[1] : raise_unproven(state, state.types.stop_iteration);
  }
  items->has_maybe = state.uncertain_for(*items);
  return items->data[items->position++];
}

Value builtin_reversed(Call& call) {
  const Value iterator = builtin_iter(call);
  if (!iterator.raised() && !call[0].is(Kind::iterator)) std::ranges::reverse(iterator.sequence->items());
  return iterator;
}

Value builtin_sorted(Call& call) {
  const Sequence* items = consume(call.state, call[0]);
  Sequence* sorted = items != nullptr ? sorted_items(call, *items) : nullptr;
  return sorted != nullptr ? value_of(Kind::list, sorted) : raised();
}

Value extreme(Call& call, bool greatest) {
  State& state = call.state;
  const Sequence* items =
      consume(state, call.size() == 1 ? call[0] : state.heap.sequence(Kind::list, call.arguments.positional));
  const Sequence* sorted = items != nullptr ? sorted_items(call, *items) : nullptr;
  if (sorted == nullptr) return raised();
  // Of equal items, such as 1 and True, `max` gives the first.
  const std::span<const Value> ranked = sorted->items();
  const bool may_tie = greatest && ranked.size() > 1 &&
                       (!call.arguments.keywords.empty() || ranked.back().kind != ranked[ranked.size() - 2].kind);
  if (!sorted->exact() || sorted->size == 0 || may_tie) return state.risky(risk::other_error);
  return greatest ? sorted->items().back() : sorted->items().front();
}

Value builtin_enumerate(Call& call) {
  State& state = call.state;
  const Sequence* items = consume(state, call[0]);
  if (items == nullptr) return raised();
  const Value iterator = new_iterator(state, *items);
  Value count = items->exact() ? call.get(1, "start"_hash).or_else(integer(0)) : unknown(Value::not_none);
  for (const Value item : items->items()) {
    state.heap.append(*iterator.sequence, state.heap.tuple({count, item.plain()}).with(item.flags & Value::maybe));
    count = apply_binary(state, syntax::Op::add, count, integer(1));
  }
  return iterator;
}

Value builtin_zip(Call& call) {
  State& state = call.state;
  std::vector<std::span<const Value>> columns;
  const Value iterator = state.heap.sequence(Kind::iterator);
  size_t rows = call.size() == 0 ? 0 : Heap::longest_container;
  for (const Value argument : call.arguments.positional) {
    const Sequence* items = consume(state, argument);
    if (items == nullptr) return raised();
    // The same iterator may be given twice, to take its items in pairs.
    iterator.sequence->open |= !items->exact() || (argument.is(Kind::iterator) && items->items().empty());
    rows = std::min(rows, columns.emplace_back(items->items()).size());
  }
  charge_items(state, rows * columns.size());
  for (size_t row = 0; row < rows && !iterator.sequence->open; ++row) {
    const Value tuple = state.heap.sequence(Kind::tuple);
    for (const auto& column : columns) state.heap.append(*tuple.sequence, column[row]);
    state.heap.append(*iterator.sequence, tuple);
  }
  return iterator;
}

Value builtin_range(Call& call) {
  // Longer loops compute tables, and decide no import.
  constexpr int64_t longest = 128;
  const Value start = call.size() > 1 ? call[0] : integer(0);
  const Value stop = call[call.size() > 1 ? 1 : 0];
  const Value step = call[2].or_else(integer(1));
  const auto is_small = [](Value bound) {
    return bound.is_integer() && bound.integer < INT32_MAX && bound.integer > INT32_MIN;
  };
  if (!is_small(start) || !is_small(stop) || !is_small(step) || step.integer == 0 ||
      (stop.integer - start.integer) / step.integer > longest) {
    return unknown(Value::not_none | Value::standard);
  }
  const Value items = call.state.heap.sequence(Kind::tuple);
  for (int64_t i = start.integer; step.integer > 0 ? i < stop.integer : i > stop.integer; i += step.integer) {
    call.state.heap.append(*items.sequence, integer(i));
  }
  return items;
}

constexpr std::array natives = std::to_array<Native>({
    {"any", [](Call& call) { return search_for(call, Truth::yes); }},
    {"all", [](Call& call) { return search_for(call, Truth::no); }},
    {"min", [](Call& call) { return extreme(call, false); }},
    {"max", [](Call& call) { return extreme(call, true); }},
    {"iter", builtin_iter},
    {"next", builtin_next},
    {"reversed", builtin_reversed},
    {"sorted", builtin_sorted},
    {"enumerate", builtin_enumerate},
    {"zip", builtin_zip},
    {"range", builtin_range},
});

}  // namespace

std::span<const Native> iteration_functions() { return natives; }

}  // namespace kilter::imports
