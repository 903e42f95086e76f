#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "files/tree.h"
#include "machine/machine.h"

namespace kilter {

/// What Python would be asked to run by a command line.
struct Invocation {
  struct Target {
    enum class Kind : uint8_t { code, module, script };

    Kind kind = Kind::script;
    std::string text;
  };

  /// Empty if the command is neither Python nor a script for it.
  std::string interpreter;
  /// A launcher such as torchrun comes first, and then its script. Empty if nothing can be told.
  std::vector<Target> targets;

  // The interpreter's options that change what imports find.
  bool ignores_variables = false;  // -E
  bool skips_user_site = false;    // -s
  bool has_safe_path = false;      // -P
  bool skips_assertions = false;   // -O

  /// Variables under which a plain `python` would behave as it does with those options.
  [[nodiscard]] Variables as_variables(Variables given) const;
};

/// `program` is the absolute path of the command, and `arguments` are what follows it.
Invocation read_invocation(const Tree& tree, const Machine& machine, const std::string& program,
                           std::span<const std::string> arguments);

}  // namespace kilter
