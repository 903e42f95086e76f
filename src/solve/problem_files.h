#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "solve/resolver.h"

// A problem as the files that uv reads.

namespace kilter {

/// Starts the name of a package that only carries a rule's requirement.
inline constexpr std::string_view rule_prefix = "kilter-rule-";

/// Gives the arguments that name the files. The preferences go in pylock.toml, which is to be uv's output file.
Result<std::vector<std::string>> write_problem(const Problem& problem, const std::string& folder);

/// A wheel with nothing in it but these lines of `Requires-Dist`. Gives its path in `folder`.
Result<std::string> write_empty_wheel(const std::string& folder, const std::string& name, const Version& version,
                                      std::span<const std::string> requirements,
                                      std::span<const std::string> extras = {});

}  // namespace kilter
