#pragma once

#include <tsl/robin_map.h>

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "support/arena.h"
#include "support/name.h"
#include "syntax/node.h"

namespace kilter::syntax {

/// Owns the nodes and names of every tree that one parser makes.
class TreeBuilder {
 public:
  [[nodiscard]] Arena& arena() { return arena_; }
  [[nodiscard]] size_t bytes_used() const { return arena_.bytes_used(); }

  const Name* keep(const Name& name) {
    const Name*& kept = names_[name.hash];
    if (kept == nullptr) kept = copy_name(arena_, name);
    return kept;
  }

  static Node leaf(NodeKind kind, uint32_t offset) {
    Node node;
    node.kind = kind;
    node.offset = offset;
    return node;
  }

  Node branch(NodeKind kind, uint32_t offset, std::span<const Node> children, Op op) {
    Node* kept = arena_.allocate_array<Node>(children.size());
    for (size_t index = 0; index < children.size(); ++index) kept[index] = children[index];
    Node node = leaf(kind, offset);
    node.op = op;
    node.size = children.size() & Node::most_children;
    node.first = kept;
    return node;
  }

  /// Children wait here, innermost list last, until it is known how many they are.
  std::vector<Node> pending;

 private:
  Arena arena_;
  tsl::robin_map<uint64_t, const Name*> names_;
};

}  // namespace kilter::syntax
