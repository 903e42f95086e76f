#include "imports/rules/conflicts.h"

#include "packaging/requirement.h"
#include "support/embedded.h"

namespace kilter::imports {
namespace {

bool is_owned_by(const State& state, const Module& module, std::string_view requirement_text) {
  const Result<Requirement> requirement = Requirement::parse(requirement_text);
  const std::vector<const Distribution*> owners = state.world.environment.owners(module.file);
  if (!requirement || owners.empty() || owners[0]->name != requirement->name) return false;
  const std::optional<Version> version = Version::parse(owners[0]->version);
  return version && requirement->specifiers.contains(*version);
}

}  // namespace

std::optional<Failure> find_conflict(const State& state, const Module& extension) {
  enum Column : uint8_t { first_module, first_release, second_module, second_release, reason };
  static const auto rows = table_rows(embedded_file("import_conflicts.tsv"));
  for (const auto& row : rows) {
    if (row[second_module] != extension.name->text) continue;
    const Module* first = state.modules->get(hash_text(row[first_module])).module();
    if (first == nullptr || first->certain_in != state.run.number) continue;
    if (!is_owned_by(state, *first, row[first_release]) || !is_owned_by(state, extension, row[second_release]))
      continue;
    return Failure{.kind = Failure::Kind::crash,
                   .message = std::string(row[reason]),
                   .name = std::string(first->top_package()),
                   .module = std::string(extension.top_package()),
                   .file = extension.file,
                   .other_file = first->file};
  }
  return std::nullopt;
}

}  // namespace kilter::imports
