#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "files/tree.h"

namespace kilter {

using Variables = std::map<std::string, std::string, std::less<>>;

/// Where the checked code would run: everything about that place which is not a file of the environment.
struct Machine {
  Variables variables;
  std::string working_directory;
  /// As `uname -m` spells it.
  std::string architecture;
  /// Such as "2.36". Empty if unknown.
  std::string glibc_version;
  /// The best x86-64 level that the CPU meets, from 1 to 4. 0 on other architectures.
  int cpu_level = 0;
  /// What glibc calls the CPU in `$PLATFORM`, such as "haswell". Empty where that is the architecture.
  std::string cpu_platform;

  [[nodiscard]] std::optional<std::string_view> variable(std::string_view name) const {
    const auto found = variables.find(name);
    return found == variables.end() ? std::nullopt : std::optional<std::string_view>(found->second);
  }
};

/// The version of the C library in `tree`, read from the file. Empty if there is no glibc for `architecture`.
std::string read_glibc_version(const Tree& tree, std::string_view architecture);

/// The machine that kilter runs on, whose files are `tree`.
Machine detect_machine(const Tree& tree);

}  // namespace kilter
