#include <algorithm>

#include "imports/evaluation/effects.h"
#include "imports/evaluation/statements.h"

namespace kilter::imports {
namespace {

using syntax::Node;
using syntax::NodeKind;
using WriteKind = Effects::Write::Kind;

bool is_leaf(const Node& node) { return node.kind <= NodeKind::deferred_body; }

/// The last name of `a.b.c`, or 0.
uint64_t last_name(const Node& node) {
  if (node.is(NodeKind::name)) return node.text->hash;
  return node.is(NodeKind::attribute) ? node[1].text->hash : 0;
}

const Name* constant_text(const Node& node) { return node.is(NodeKind::string) ? node.text : nullptr; }

class Summariser {
 public:
  Effects finish(const Node& parameters, const Node& code) {
    visit(code);
    // A write through a local variable is one to whatever that was taken from.
    for (size_t i = 0; i < effects_.writes.size() && i < most_writes; ++i) follow_alias(effects_.writes[i]);
    for (const Effects::Write& write : effects_.writes) classify(write);
    const auto is_returned = [this](const Node& parameter) { return *parameter[0].text == *returned_; };
    if (returned_ != nullptr && !returns_other_ && code.size > 0 && code.children().back().is(NodeKind::return_) &&
        std::ranges::any_of(parameters.children(), is_returned)) {
      bool rebound = false;
      for_each_bound_name(code, [&](const Name* name) { rebound |= *name == *returned_; });
      if (!rebound) effects_.returned_parameter = returned_;
    }
    return std::move(effects_);
  }

 private:
  static constexpr size_t most_writes = 256;

  struct Alias {
    uint64_t name;
    const Node* value;
  };

  void visit(const Node& node) {
    switch (node.kind) {
      case NodeKind::assign:
        for (const Node& target : node.children_from(1)) note_target(target, WriteKind::addition);
        if (node[1].is(NodeKind::name)) aliases_.push_back({node[1].text->hash, &node[0]});
        break;
      case NodeKind::augmented_assign:
        if (node[0].is(NodeKind::name)) effects_.writes.push_back({WriteKind::addition, &node[0]});
        [[fallthrough]];
      case NodeKind::annotated_assign: note_target(node[0], WriteKind::addition); break;
      case NodeKind::delete_:
        for (const Node& target : node.children()) note_target(target, WriteKind::removal);
        break;
      case NodeKind::global:
      case NodeKind::nonlocal:
        for (const Node& name : node.children()) effects_.outer_variables.push_back(name.text);
        break;
      case NodeKind::alias: imported_.push_back((node[1].present() ? node[1] : node[0]).text->hash); break;
      case NodeKind::return_:
        returns_other_ |= !node[0].is(NodeKind::name) || (returned_ != nullptr && *returned_ != *node[0].text);
        if (node[0].is(NodeKind::name)) returned_ = node[0].text;
        break;
      case NodeKind::yield:
      case NodeKind::yield_from: returns_other_ = true; break;
      case NodeKind::call: note_call(node); break;
      default: break;
    }
    if (is_leaf(node)) return;
    for (const Node& child : node.children()) visit(child);
  }

  void note_target(const Node& target, WriteKind kind) {
    if (target.is(NodeKind::attribute)) {
      effects_.writes.push_back({WriteKind::attribute, &target[0], target[1].text});
    } else if (target.is(NodeKind::subscript)) {
      effects_.writes.push_back({kind, &target[0], constant_text(target[1])});
    } else if (target.is(NodeKind::tuple) || target.is(NodeKind::list)) {
      for (const Node& part : target.children()) note_target(part, kind);
    }
  }

  void note_call(const Node& call) {
    const Node& callee = call[0];
    const uint64_t name = last_name(callee);
    const bool is_method = callee.is(NodeKind::attribute);
    switch (name) {
      case "setattr"_hash:
      case "delattr"_hash:
      case "__setattr__"_hash:
        if (call.size < 3) break;
        effects_.writes.push_back({call[2].is(NodeKind::string) ? WriteKind::attribute : WriteKind::any_attribute,
                                   &call[1], constant_text(call[2])});
        break;
      case "exec"_hash: effects_.writes_own_module = true; break;
      case "__import__"_hash:
      case "import_module"_hash:
        if (call.size > 1 && call[1].is(NodeKind::name)) effects_.imported_variable = call[1].text;
        break;
      case "CDLL"_hash:
      case "LoadLibrary"_hash:
      case "load_library"_hash:
      case "setdlopenflags"_hash: effects_.loads_library = true; break;
      case "setdefault"_hash:
      case "pop"_hash:
        if (!is_method) break;
        effects_.writes.push_back({name == "pop"_hash ? WriteKind::removal : WriteKind::addition, &callee[0],
                                   call.size > 1 ? constant_text(call[1]) : nullptr});
        return;
      case "append"_hash:
      case "extend"_hash:
      case "insert"_hash:
      case "add"_hash:
      case "update"_hash:
        if (is_method) effects_.writes.push_back({WriteKind::addition, &callee[0]});
        break;
      case "remove"_hash:
      case "discard"_hash:
      case "popitem"_hash:
      case "clear"_hash:
        if (is_method) effects_.writes.push_back({WriteKind::removal, &callee[0]});
        break;
      default: break;
    }
    if (name != 0) effects_.callees.push_back(&callee);
  }

  void follow_alias(Effects::Write write) {
    const Node* root = write.object;
    while (root->is(NodeKind::attribute) || root->is(NodeKind::subscript)) root = &(*root)[0];
    if (!root->is(NodeKind::name)) return;
    for (const Alias& alias : aliases_) {
      // Only what was assigned earlier, so that `node = node.parent` ends.
      if (alias.name != root->text->hash || alias.value->offset >= root->offset || is_inside(*root, *alias.value))
        continue;
      const bool is_direct = root == write.object;
      const bool to_namespace = write.object->is(NodeKind::attribute) && last_name(*write.object) == "__dict__"_hash;
      if (is_direct) {
        effects_.writes.push_back({write.kind, alias.value, write.name});
      } else if (to_namespace || last_name(*write.object) == "__all__"_hash) {
        effects_.writes.push_back({WriteKind::any_attribute, alias.value});
      }
    }
  }

  static bool is_inside(const Node& part, const Node& whole) {
    if (&part == &whole) return true;
    return !is_leaf(whole) &&
           std::ranges::any_of(whole.children(), [&](const Node& child) { return is_inside(part, child); });
  }

  /// Whether the expression is a module, or a module's namespace, that only running the code would identify.
  [[nodiscard]] bool is_some_module(const Node& node) const {
    if (node.is(NodeKind::subscript)) return last_name(node[0]) == "modules"_hash;
    if (node.is(NodeKind::name)) return std::ranges::find(imported_, node.text->hash) != imported_.end();
    if (node.is(NodeKind::attribute)) {
      const uint64_t name = last_name(node);
      if (name == "f_globals"_hash || name == "__globals__"_hash) return true;
      return (name == "__dict__"_hash || name == "__all__"_hash) && is_some_module(node[0]);
    }
    if (!node.is(NodeKind::call)) return false;
    const uint64_t callee = last_name(node[0]);
    if (callee == "get"_hash && node[0].is(NodeKind::attribute)) return last_name(node[0][0]) == "modules"_hash;
    return callee == "import_module"_hash || callee == "getmodule"_hash;
  }

  void classify(const Effects::Write& write) {
    if (write.kind == WriteKind::removal || write.kind == WriteKind::attribute) return;
    const Node& object = *write.object;
    if (object.is(NodeKind::call) && last_name(object[0]) == "globals"_hash) {
      if (write.name != nullptr) effects_.outer_variables.push_back(write.name);
      effects_.writes_own_module |= write.name == nullptr;
    }
    // An imported name that is added to is a container, not a module.
    const bool is_container = object.is(NodeKind::name) && write.kind == WriteKind::addition;
    effects_.writes_other_module |= !is_container && is_some_module(object);
  }

  Effects effects_;
  std::vector<Alias> aliases_;
  std::vector<uint64_t> imported_;
  const Name* returned_ = nullptr;
  bool returns_other_ = false;
};

}  // namespace

Effects summarise_effects(const Node& definition, const syntax::Body* body) {
  if (definition.is(NodeKind::lambda)) return Summariser().finish(Node{}, definition[1]);
  return body != nullptr ? Summariser().finish(definition[2], body->block) : Effects{.writes_own_module = true};
}

}  // namespace kilter::imports
