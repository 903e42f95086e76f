#pragma once

#include <string>
#include <string_view>

namespace kilter {

/// The PEP 503 form of a distribution's or an extra's name: lower case, with each run of `-_.` as one dash.
std::string normalize_name(std::string_view name);

}  // namespace kilter
