#include "imports/values/facts.h"

#include <tsl/robin_set.h>

#include "imports/values/objects.h"

namespace kilter::imports {

FactId Facts::add(uint64_t key, Node node) {
  const auto [entry, is_new] = known_.try_emplace(key, static_cast<FactId>(nodes_.size()));
  if (is_new) nodes_.push_back(node);
  return entry->second;
}

FactId Facts::observe(Observation::Kind kind, std::string_view subject, std::string_view value) {
  const uint64_t key = mix_hashes(hash_text(subject) + static_cast<uint64_t>(kind), hash_text(value));
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  observations_.push_back({kind, std::string(subject), std::string(value)});
  return add(key, {.observation = &observations_.back()});
}

FactId Facts::caught(const Failure& failure) {
  nodes_.push_back({.failure = &failure});
  return static_cast<FactId>(nodes_.size() - 1);
}

FactId Facts::add_pair(FactId left, FactId right) {
  if (nodes_[left].left == right || nodes_[left].right == right) return left;
  if (nodes_[right].left == left || nodes_[right].right == left) return right;
  return add(mix_hashes(left, right), {.left = left, .right = right});
}

FactId Facts::within(Value value) {
  // Enough for a version or a list of what is missing. Longer sequences are data.
  constexpr size_t longest = 8;
  value = unwrapped(value);
  if (!value.is_container()) return value.fact;
  FactId fact = combine(value.fact, value.object->fact);
  if (value.is_table() || value.sequence->size > longest) return fact;
  for (const Value item : value.sequence->items()) fact = combine(fact, item.fact);
  return fact;
}

Facts::Basis Facts::basis(FactId fact) const {
  Basis basis;
  tsl::robin_set<FactId> seen;
  for (std::vector<FactId> pending{fact}; !pending.empty();) {
    const FactId next = pending.back();
    pending.pop_back();
    if (next == 0 || !seen.insert(next).second) continue;
    const Node& node = nodes_[next];
    if (node.observation != nullptr) basis.observations.push_back(*node.observation);
    if (node.failure != nullptr) basis.caught.push_back(node.failure);
    pending.insert(pending.end(), {node.right, node.left});
  }
  return basis;
}

}  // namespace kilter::imports
