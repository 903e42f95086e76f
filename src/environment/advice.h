#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "environment/environment.h"

// Commands that a user can paste into a shell to change this environment, whichever one is active there.

namespace kilter {

enum class InstallMode : uint8_t {
  install,
  upgrade,
  reinstall,  // writes the named distributions' files again, and touches no other
};

std::string install_command(const Environment& environment, std::span<const std::string> requirements,
                            InstallMode mode = InstallMode::install);
std::string uninstall_command(const Environment& environment, std::span<const std::string> names);
/// Restores the files of the installed version, through conda if that installed them.
std::string reinstall_command(const Environment& environment, const Distribution& distribution);

}  // namespace kilter
