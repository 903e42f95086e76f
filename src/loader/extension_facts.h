#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "loader/library_cache.h"

// What the constant data of an extension module says about its initialisation. Each answer is computed once.

namespace kilter {

enum class NumpyBuild : uint8_t {
  none,
  c_api_1,   // initialises NumPy 1's C API: ImportError under NumPy 2
  cython_1,  // checks the sizes of NumPy 1's types: ValueError under NumPy 2
  numpy_2,
};

struct ExtensionFacts {
  bool is_cython = false;
  NumpyBuild numpy_build = NumpyBuild::none;
  /// The oldest NumPy that a NumPy 2 build accepts, such as "1.23". Empty if it does not say.
  std::string oldest_numpy;
  /// Whether each name that a Cython module uses is a string of its own, and no `import *` brings in others.
  bool spells_every_name = false;
  /// Dotted names among a Cython module's strings, and private ones after a dot: the modules that it may import, and
  /// much else.
  std::vector<std::string> dotted_names;
  /// The module that it cannot start without: cffi's backend, or the library that holds what mypyc compiled.
  std::string runtime_module;
};

const ExtensionFacts& extension_facts(const LibraryCache& cache, std::string_view path);

/// True only if the file proves that its module defines no attribute `name`.
bool extension_lacks_name(const LibraryCache& cache, std::string_view path, std::string_view name);
/// Whether `text` is a whole string in the file's constant data.
bool extension_has_string(const LibraryCache& cache, std::string_view path, std::string_view text);

}  // namespace kilter
