#pragma once

#include <string>
#include <string_view>

#include "checks/inquiry.h"
#include "findings/finding.h"
#include "imports/failure.h"

// What the parts of `diagnose_import_failure` share.

namespace kilter {

/// The root of one failure, and who is on each side of it.
struct ImportCase {
  const Subject& subject;
  const imports::Failure& root;
  /// The file of the statement that asks for what is not there. A label such as "-c" for code that is no file.
  std::string asking_file;
  /// Null for the user's own code and for the standard library.
  const Distribution* asker = nullptr;

  [[nodiscard]] bool is_standard(std::string_view path) const;
  [[nodiscard]] std::string python_label() const;
  /// "torch 2.4.0", "Python 3.12" or a file's name.
  [[nodiscard]] std::string label(std::string_view path) const;
  /// As `label`, or "the code".
  [[nodiscard]] std::string asker_label() const;

  /// A finding that names both sides, and whose cause is that they do not fit.
  [[nodiscard]] Finding begin(Code code, std::string title, Need::Kind kind, const Distribution* provider) const;
  /// Adds how to make the asker and `provider` fit.
  void advise_fit(Finding& finding, const Distribution* provider) const;
  void advise_upgrade(Finding& finding, std::string text, const Distribution& distribution) const;
  void advise_install(Finding& finding, std::string text, const std::string& requirement) const;
};

Finding diagnose_missing_module(const ImportCase& failed, std::string_view module);
Finding diagnose_missing_name(const ImportCase& failed, std::string_view module, std::string_view file,
                              std::string_view name);

}  // namespace kilter
