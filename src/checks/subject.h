#pragma once

#include "environment/environment.h"
#include "files/tree.h"
#include "loader/link_map.h"
#include "machine/machine.h"
#include "support/workers.h"

namespace kilter {

/// What is being checked, and where.
struct Subject {
  const Tree& tree;
  const Machine& machine;
  const Environment& environment;
  const LibraryCache& libraries;
  Workers& workers;
};

}  // namespace kilter
