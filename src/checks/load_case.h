#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "checks/ownership.h"
#include "checks/subject.h"
#include "elf/symbols.h"
#include "findings/finding.h"
#include "loader/link_map.h"

// What the parts of `diagnose_load_failure` share.

namespace kilter {

/// A distribution's copy of a library, which may be gone from the disk.
struct ListedCopy {
  const Distribution* owner;
  std::string path;
};

/// One failed load, and the questions that every diagnosis asks about it.
class LoadCase {
 public:
  LoadCase(const Subject& checked, const LoadFailure& failed);

  const Subject& subject;
  const LoadFailure& failure;
  const LinkMap& process;
  /// The file whose need is not met. Empty if the file that was being opened is itself the trouble.
  const std::string asker;
  const Distribution* const asker_owner;

  /// Null if no distribution has it.
  [[nodiscard]] const Distribution* owner(std::string_view path) const;
  /// Null if it is no sound library.
  [[nodiscard]] const SymbolTable* symbols(std::string_view path) const;
  /// Relative to the entry of sys.path that holds it.
  [[nodiscard]] std::string short_path(std::string_view path) const;
  /// "torch 2.4.0", or the file's name if no distribution has it.
  [[nodiscard]] std::string label(std::string_view path) const;
  [[nodiscard]] std::string asker_label() const { return asker.empty() ? "the code" : label(asker); }
  /// Without its version, for advice to use another.
  [[nodiscard]] std::string asker_name() const { return asker_owner != nullptr ? asker_owner->name : asker_label(); }
  /// What is missing, as a programmer would write it.
  [[nodiscard]] std::string needed_text() const;
  /// The asker's dependencies, direct or not, breadth first.
  [[nodiscard]] std::vector<LoadedLibrary> dependencies() const;
  /// The files of distributions whose names start with `prefix`.
  [[nodiscard]] std::vector<ListedCopy> listed_copies(std::string_view prefix) const;
  /// What the asker's distribution declares of the one called `name`, or null.
  [[nodiscard]] const Requirement* declared(std::string_view name) const;

  /// A finding with the chain, the need and its evidence, and the asker's package.
  [[nodiscard]] Finding begin(Code code, std::string title) const;
  /// Notes who should have met the need, and makes that and the asker the cause.
  void name_provider(Finding& finding, std::string_view path) const;
  /// What `blame_file` says of `path`, as the cause of this failure.
  [[nodiscard]] std::optional<Finding> blame(std::string_view path) const;
};

/// If another copy of a library would have worked: shadowed-library, shadowed-package or import-order.
std::optional<Finding> diagnose_losing_copy(const LoadCase& load);
Finding diagnose_missing_library(const LoadCase& load);
/// If the machine itself is unfit: symbol-version against a described system, executable-stack or cpu-features.
std::optional<Finding> diagnose_unfit_machine(const LoadCase& load);
Finding diagnose_missing_symbol(const LoadCase& load);
Finding diagnose_missing_version(const LoadCase& load);

}  // namespace kilter
