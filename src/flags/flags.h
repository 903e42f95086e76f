#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "files/tree.h"
#include "machine/machine.h"
#include "support/result.h"

// What a custom operator must be compiled and linked with, read from a framework's files. Asking the framework takes
// seconds, and needs an import that works.

namespace kilter {

struct FlagsRequest {
  /// "torch", "tensorflow" or "jax".
  std::string framework;
  /// Where to look for it, in order.
  std::vector<std::string> search_path;
  /// The folder of Python.h. Empty if unknown.
  std::string python_headers;
  bool cuda = false;
  bool nvcc = false;
  bool pybind11 = false;
};

struct BuildFlags {
  std::string framework;
  std::string version;
  std::vector<std::string> include_folders;
  /// Each NAME or NAME=VALUE.
  std::vector<std::string> definitions;
  /// Such as 17. 0 if the framework names none.
  int standard = 0;
  /// What only nvcc takes.
  std::vector<std::string> nvcc_options;
  std::vector<std::string> library_folders;
  /// Each as it follows `-l`.
  std::vector<std::string> libraries;

  [[nodiscard]] std::vector<std::string> compile_flags() const;
  [[nodiscard]] std::vector<std::string> link_flags() const;
};

/// Nothing if the framework is not there.
Result<std::optional<BuildFlags>> read_build_flags(const Tree& tree, const Machine& machine,
                                                   const FlagsRequest& request);

}  // namespace kilter
