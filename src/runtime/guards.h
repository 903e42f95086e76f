#pragma once

#include "environment/environment.h"
#include "loader/library_cache.h"

namespace kilter {

/// The variables that make a framework raise, and not quietly use the CPU, if the machine's accelerator fails to start.
/// There are none for a framework that was installed without support for it, or whose device the user has chosen.
Variables accelerator_guards(const Tree& tree, const Machine& machine, const Environment& environment,
                             const LibraryCache& libraries);

}  // namespace kilter
