#pragma once

#include <string>
#include <string_view>

#include "findings/finding.h"
#include "loader/link_map.h"
#include "machine/machine.h"

// Advice that changes the loader's variables, which `kilter run` can follow by itself.

namespace kilter {

/// Puts `element` at the front of a variable that is a list, such as LD_LIBRARY_PATH.
Advice prepend_advice(const Machine& machine, std::string text, const std::string& variable, std::string_view element);

/// Lets the loader find the libraries in `folders`, which colons separate.
Advice search_advice(const Machine& machine, std::string_view folders);

/// LD_LIBRARY_PATH or LD_PRELOAD, if that is what chose `file`. Empty otherwise.
std::string variable_behind(const Candidate& file);

/// Makes the library at `working` load in the place of `winner`.
Advice preference_advice(const Machine& machine, const Candidate& winner, std::string_view working);

}  // namespace kilter
