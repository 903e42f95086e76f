#pragma once

#include <span>
#include <string>

#include "report/render.h"
#include "runtime/selection.h"
#include "runtime/state.h"

namespace kilter {

std::string render_runtimes_text(std::span<const RuntimeSelection> selections, const HookState& state,
                                 const Presentation& presentation);
std::string render_runtimes_json(std::span<const RuntimeSelection> selections, const HookState& state,
                                 const Presentation& presentation);

}  // namespace kilter
