#include "imports/modules/lazy_index.h"

#include <algorithm>

#include "files/path.h"
#include "imports/evaluation/exceptions.h"
#include "imports/modules/absence.h"
#include "imports/modules/import_statements.h"
#include "imports/modules/importing.h"
#include "support/text.h"

namespace kilter::imports {
namespace {

using syntax::Node;
using syntax::NodeKind;

struct Listing {
  std::string module;
  const Name* name = nullptr;  // null if it is the module itself
};

bool is_type_checking(const Node& test) {
  const Node& last = test.is(NodeKind::attribute) ? test[1] : test;
  return last.is(NodeKind::name) && last.text->hash == "TYPE_CHECKING"_hash;
}

void collect_index(const Node& node, bool is_for_checkers, std::vector<const Node*>& imports) {
  switch (node.kind) {
    case NodeKind::import_from:
      if (is_for_checkers) imports.push_back(&node);
      break;
    case NodeKind::if_:
      collect_index(node[1], is_for_checkers || is_type_checking(node[0]), imports);
      collect_index(node[2], is_for_checkers, imports);
      break;
    case NodeKind::try_:
      collect_index(node[0], is_for_checkers, imports);
      collect_index(node[1], is_for_checkers, imports);
      break;
    case NodeKind::block:
      for (const Node& statement : node.children()) collect_index(statement, is_for_checkers, imports);
      break;
    default: break;
  }
}

bool exports(const Source& source, const Name* name) {
  return std::ranges::any_of(source.parsed.block.children(), [&](const Node& statement) {
    const bool is_all = statement.is(NodeKind::assign) && statement[1].is(NodeKind::name) &&
                        statement[1].text->hash == "__all__"_hash && statement[0].is(NodeKind::list);
    const auto is_name = [&](const Node& item) { return item.is(NodeKind::string) && *item.text == *name; };
    return is_all && std::ranges::any_of(statement[0].children(), is_name);
  });
}

/// How likely the module is to define the name: `LlamaModel` is probably in `llama`.
size_t likeness(std::string_view module, std::string_view lower_name) {
  const std::string word = replace_all(after_last(module, '.'), "_", "");
  return contains(lower_name, word) ? word.size() : 0;
}

std::optional<Listing> search_index(const State& state, const std::string& file, std::string_view package,
                                    const Name* name, int depth);

std::optional<Listing> search_star(const State& state, std::string_view folder, std::string_view package,
                                   std::string_view relative, const Name* name, int depth) {
  const World& world = state.world;
  if (!relative.starts_with('.') || relative.starts_with("..")) return std::nullopt;
  Located located{.package_folder = std::string(folder)};
  for (const std::string_view part : split(relative.substr(1), '.')) {
    if (located.package_folder.empty()) return std::nullopt;
    located = locate_module(world.tree, world.environment.python, located.package_folder, part);
  }
  if (located.kind != Located::Kind::source) return std::nullopt;
  const std::string module = resolve_relative(relative, package);
  if (!located.package_folder.empty()) return search_index(state, located.file, module, name, depth + 1);
  // Reading is much cheaper than parsing, and there may be thousands of files.
  if (!quotes_name(world.tree.read(located.file).value_or(""), name->text)) return std::nullopt;
  return exports(world.sources.file(located.file), name) ? std::optional(Listing{module, name}) : std::nullopt;
}

std::optional<Listing> search_index(const State& state, const std::string& file, std::string_view package,
                                    const Name* name, int depth) {
  constexpr int deepest = 4;
  const bool has_stub = state.world.tree.kind(file + "i") == FileKind::file;
  std::vector<const Node*> imports;
  if (has_stub) collect_index(state.world.sources.index(file + "i").parsed.block, true, imports);
  collect_index(state.world.sources.index(file).parsed.block, false, imports);

  std::vector<std::pair<size_t, std::string_view>> stars;
  const std::string lower_name = to_lower(name->text);
  for (const Node* statement : imports) {
    const std::string_view from = (*statement)[0].text->text;
    for (const Node& alias : statement->children_from(1)) {
      if (alias[0].text->hash == "*"_hash) stars.emplace_back(likeness(from, lower_name), from);
      if (*(alias[1].present() ? alias[1] : alias[0]).text != *name) continue;
      std::string module = resolve_relative(from, package);
      if (module == package) return Listing{module.append(".").append(alias[0].text->text)};
      return Listing{std::move(module), alias[0].text};
    }
  }
  std::ranges::stable_sort(stars, std::greater(), &std::pair<size_t, std::string_view>::first);
  for (const auto& [score, relative] : stars) {
    if (depth == deepest) break;
    if (auto listing = search_star(state, parent_path(file), package, relative, name, depth)) return listing;
  }
  return std::nullopt;
}

/// A lazy table may give a placeholder where an optional dependency is missing, and never import the module.
bool may_be_spared(const Failure& failure) {
  const Failure& root = failure.root();
  return root.kind == Failure::Kind::raised || (root.kind == Failure::Kind::missing_module && root.module.empty());
}

}  // namespace

Value import_from_index(State& state, Module& module, const Name* name) {
  const bool is_package = module.attributes->find("__path__"_hash) != nullptr;
  if (!is_package || !module.file.ends_with("/__init__.py") || name->text.starts_with("__")) return absent();
  const std::string as_submodule = std::string(module.name->text).append(".").append(name->text);
  std::optional<Listing> listing;
  if (name->text.front() >= 'a' && module_file_exists(state, as_submodule)) {
    // Only an explicit entry could give the name another meaning.
    listing = search_index(state, module.file, module.name->text, name, 4).value_or(Listing{as_submodule});
  } else {
    listing = search_index(state, module.file, module.name->text, name, 0);
  }
  if (!listing || listing->module.empty()) return absent();

  // An entry may lead back to this very lookup.
  state.heap.put(*module.attributes, name, unknown());
  Value value = import_module(state, listing->module);
  if (!value.raised() && listing->name != nullptr) value = import_name(state, value, listing->name);
  state.heap.put(*module.attributes, name, value.raised() ? absent() : value);
  if (!value.raised() || state.exception == nullptr) return value;
  const Failure* failure = state.exception->failure;
  // An index that is only a hint may be stale.
  const bool is_stale = failure != nullptr && !module.trusts_lazy_index && !failure->root().is_native();
  const bool is_spared = failure != nullptr && may_be_spared(*failure) && module.type != state.types.module;
  if (failure != nullptr && !is_stale && !is_spared) return value;
  drop_exception(state);
  return unknown();
}

bool index_proves_absence(const State& state, const Module& module, const Name* name) {
  if (name->text.starts_with('_') || module.source == nullptr || !module.file.ends_with("/__init__.py")) return false;
  // The module's own table may list more than its index, and its hook may serve names of its own.
  const Value hook =
      module.type->attributes.get("__getattr__"_hash).or_else(module.attributes->get("__getattr__"_hash));
  const SourceCache& sources = state.world.sources;
  if (hook.is(Kind::function) && !hook.function->is_lambda()) {
    const syntax::DeferredBody& place = *(*hook.function->node)[4].deferred;
    const std::string text = sources.text_of(*hook.function->source).substr(0, place.end);
    // Such as `if name.endswith("Fast")`.
    for (size_t start = 0; start + 3 < name->text.size() && place.begin < text.size(); ++start) {
      if (quotes_name(std::string_view(text).substr(place.begin), name->text.substr(start))) return false;
    }
  }
  return module.status == Module::Status::ready && !quotes_name(sources.text_of(*module.source), name->text);
}

}  // namespace kilter::imports
