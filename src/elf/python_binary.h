#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kilter {

/// What the file that holds CPython's runtime says about it.
struct PythonBinary {
  /// `sys.builtin_module_names`, sorted. Unknown if the file does not hold the table, as is so for an executable
  /// that links to libpython.
  std::optional<std::vector<std::string>> builtin_modules;
  /// Known from Python 3.11.
  std::optional<int> micro_version;
};

/// `bytes` are those of a python executable or of libpython. Only the few pages that matter are touched.
PythonBinary read_python_binary(std::string_view bytes);

}  // namespace kilter
