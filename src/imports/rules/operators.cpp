#include "imports/rules/operators.h"

#include <algorithm>

#include "files/path.h"
#include "imports/evaluation/exceptions.h"
#include "support/search.h"
#include "support/text.h"

namespace kilter::imports {

Value require_operator(State& state, std::string_view name) {
  const Module* package = state.modules->get(hash_text(before(name, ':'))).module();
  if (package == nullptr || package->top_package() != state.checked_module().top_package()) return none();
  const std::string_view folder = parent_path(package->file);
  const auto is_in_package = [&](std::string_view path) { return is_within(path, folder); };
  const auto defines_operator = [&](std::string_view path) {
    return is_in_package(path) && holds_bytes(state.world.tree.map(path).value_or(""), name);
  };
  const std::vector<std::string_view> loaded = state.run.link_map->paths();

  const auto explains = [&](const Failure* failure) {
    if (failure->kind == Failure::Kind::load) return defines_operator(failure->file);
    // It looked for its library and found none, as in a source checkout.
    const auto is_search = [&](const Observation& seen) {
      return seen.kind == Observation::Kind::file && is_in_package(seen.subject);
    };
    return std::ranges::any_of(failure->observations, is_search) && std::ranges::none_of(loaded, is_in_package);
  };
  const std::vector<const Failure*>& swallowed = state.run.outcome.swallowed;
  const auto cause = std::ranges::find_if(swallowed, explains);
  if (cause == swallowed.end() || std::ranges::any_of(loaded, defines_operator)) return none();
  return raise_proven(state, state.builtins->get("RuntimeError"_hash).class_,
                      {.message = "operator " + std::string(name) + " does not exist", .cause = *cause});
}

}  // namespace kilter::imports
