#pragma once

#include <cstdint>
#include <string>

#include "flags/flags.h"

namespace kilter {

enum class FlagsFormat : uint8_t { shell, json, cmake, pkg_config };

/// Fails for a path that the format cannot hold.
Result<std::string> render_build_flags(const BuildFlags& flags, FlagsFormat format);

}  // namespace kilter
