#pragma once

#include <span>
#include <string>
#include <string_view>

#include "findings/resolution.h"
#include "report/render.h"

namespace kilter {

/// What `name` resolves to. `resolutions` is empty if nothing has it or asks for it.
std::string render_why(std::string_view name, std::span<const Resolution> resolutions, const Presentation& presentation,
                       Format format);

}  // namespace kilter
