#pragma once

#include <array>
#include <cstdint>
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

  /// The copy of the name that has this 64-bit key. Only recent names are remembered: they are most of the repeats,
  /// and a table of them all would not stay in the processor's cache.
  template <typename MakeName>
  const Name* keep(uint64_t key, MakeName make_name) {
    Recent<Name>& recent = recent_[key % recent_.size()];
    if (recent.key != key || recent.kept == nullptr) recent = {key, copy_name(arena_, make_name())};
    return recent.kept;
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
    return parent_of({kept, children.size()}, kind, offset, op);
  }

  /// As `branch`, but children that are all leaves may be those of a recent node, and have its offsets.
  Node common_branch(NodeKind kind, uint32_t offset, std::span<const Node> children, Op op) {
    uint64_t key = children.size();
    for (const Node& child : children) {
      if (child.kind > NodeKind::opaque) return branch(kind, offset, children, op);
      key = mix_hashes(mix_hashes(key, static_cast<uint64_t>(child.kind)), static_cast<uint64_t>(child.integer));
    }
    Recent<Node>& recent = recent_leaves_[key % recent_leaves_.size()];
    if (recent.key != key || recent.kept == nullptr) recent = {key, branch(kind, offset, children, op).first};
    return parent_of({recent.kept, children.size()}, kind, offset, op);
  }

  /// Children wait here, innermost list last, until it is known how many they are.
  std::vector<Node> pending;

 private:
  template <typename T>
  struct Recent {
    uint64_t key = 0;
    const T* kept = nullptr;
  };

  static Node parent_of(std::span<const Node> children, NodeKind kind, uint32_t offset, Op op) {
    Node node = leaf(kind, offset);
    node.op = op;
    node.size = children.size() & Node::most_children;
    node.first = children.data();
    return node;
  }

  Arena arena_;
  std::array<Recent<Name>, 8192> recent_{};
  std::array<Recent<Node>, 4096> recent_leaves_{};
};

}  // namespace kilter::syntax
