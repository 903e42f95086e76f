#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kilter {

/// A row of data/modules.tsv.
struct KnownModule {
  /// What to install for it. Empty if nothing has it.
  std::string requirement;
  /// Other versions of Python have it in their standard library.
  bool was_standard = false;
};

/// Nothing for a module whose distribution goes by the same name, or that the table does not know.
std::optional<KnownModule> find_known_module(std::string_view name);

}  // namespace kilter
