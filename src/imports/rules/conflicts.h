#pragma once

#include <optional>

#include "imports/evaluation/state.h"

namespace kilter::imports {

/// The crash, if data/import_conflicts.tsv knows of one, that comes of loading `extension` after what this question
/// has already imported. Such a crash happens inside a library's initialiser, and no file shows it.
std::optional<Failure> find_conflict(const State& state, const Module& extension);

}  // namespace kilter::imports
