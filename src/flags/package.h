#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "files/path.h"
#include "flags/flags.h"

// What the readers of each framework share.

namespace kilter {

/// An installed or unpacked framework.
struct FrameworkPackage {
  const Tree& tree;
  const Machine& machine;
  const FlagsRequest& request;
  std::string folder;

  [[nodiscard]] std::string path(std::string_view name) const { return join_path(folder, name); }
  [[nodiscard]] bool has(std::string_view name) const { return tree.stat(path(name)).kind != FileKind::missing; }
  /// Empty if it cannot be read.
  [[nodiscard]] std::string_view text(std::string_view name) const { return tree.map(path(name)).value_or(""); }
};

Result<BuildFlags> torch_flags(const FrameworkPackage& torch);
Result<BuildFlags> tensorflow_flags(const FrameworkPackage& tensorflow);
Result<BuildFlags> jax_flags(const FrameworkPackage& jaxlib);

/// The first string literal between `key` and the end of its line. Empty if there is none.
std::string_view literal_after(std::string_view source, std::string_view key);

/// The standard that the first `__cplusplus < 201703L` in a header demands, or 0.
int demanded_standard(std::string_view header);

/// The definition of `_GLIBCXX_USE_CXX11_ABI` that a library was built with. `function` is the mangled start of one
/// of its functions, up to a last parameter that is a `std::string`. Counting the symbols of either ABI would not tell:
/// torch's library of the old ABI has more of the new than its successor has.
Result<std::string> abi_definition(const Tree& tree, const std::string& library, std::string_view function);

/// Adds the headers and runtime library of the CUDA toolkit. `built_with`, such as "12.8", may be empty if unknown.
Result<void> add_cuda_toolkit(const FrameworkPackage& package, std::string_view built_with, BuildFlags& flags);

/// Adds a `-gencode` for each `sm_90` or `compute_90` in `text`.
void add_architectures(std::string_view text, BuildFlags& flags);

}  // namespace kilter
