#pragma once

#include <string_view>
#include <vector>

namespace kilter::imports {

/// What one module did in a question. The views live as long as its process.
struct ModuleHistory {
  struct Import {
    size_t module = 0;  // its place in the same list
    bool certain = true;
  };
  struct Load {
    std::string_view name;  // as it was given to dlopen
    bool certain = true;
  };

  std::string_view name;
  /// A namespace package's first folder. Empty for a built-in module, and for one that code made.
  std::string_view file;
  bool is_builtin = false;
  bool failed = false;
  /// Without the package that it is in.
  std::vector<Import> imports;
  /// Those that succeeded.
  std::vector<Load> loads;
};

}  // namespace kilter::imports
