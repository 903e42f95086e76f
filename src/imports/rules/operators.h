#pragma once

#include <string_view>

#include "imports/evaluation/state.h"

namespace kilter::imports {

/// Raises what torch does when `name`, such as "torchvision::nms", is given an implementation although the library
/// that was to define it did not load. Packages swallow that failure, so this is the first that their users see of it.
Value require_operator(State& state, std::string_view name);

}  // namespace kilter::imports
