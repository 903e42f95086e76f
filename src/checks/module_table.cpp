#include "checks/module_table.h"

#include "support/embedded.h"

namespace kilter {

std::optional<KnownModule> find_known_module(std::string_view name) {
  enum Column : uint8_t { module, requirement, source };
  for (const auto& row : table_rows(embedded_file("modules.tsv"))) {
    if (row[module] != name) continue;
    return KnownModule{std::string(row[requirement] == "-" ? "" : row[requirement]), row[source].starts_with("PEP")};
  }
  return std::nullopt;
}

}  // namespace kilter
