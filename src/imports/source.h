#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "syntax/parser.h"

namespace kilter::imports {

/// A parsed Python file. Immutable, and shared between threads and processes.
struct Source {
  enum class Role : uint8_t {
    package,
    standard,  // only its top level runs, and its functions are unknown unless they have a model
    model,     // kilter's own stand-in for part of a library
  };

  /// Absolute, or a label such as "-c".
  std::string path;
  Role role = Role::package;
  /// The text, where it is not that of the file at `path`.
  std::optional<std::string> text;
  syntax::ParsedModule parsed;
  std::optional<syntax::SyntaxError> syntax_error;
  /// Why the file could not be read. Empty if it could.
  std::string read_error;
};

}  // namespace kilter::imports
