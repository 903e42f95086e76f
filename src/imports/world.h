#pragma once

#include "environment/environment.h"
#include "files/tree.h"
#include "imports/source_cache.h"
#include "loader/link_map.h"
#include "machine/machine.h"

namespace kilter::imports {

/// What every simulated process of one check shares. None of it changes.
struct World {
  const Tree& tree;
  const Machine& machine;
  const Environment& environment;
  const LibraryCache& libraries;
  const SourceCache& sources;
  Workers& workers;
  /// If false, every library is taken to load and to fit, and none is read.
  bool loads_libraries = true;
};

}  // namespace kilter::imports
