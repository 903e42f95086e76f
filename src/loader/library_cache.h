#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "files/tree.h"
#include "machine/machine.h"
#include "support/workers.h"

namespace kilter {

class Libraries;
class ProcessImage;

/// Facts about shared libraries that hold in any process: parsed files, ld.so.cache and bindings already proven.
/// Shared between threads and between link maps. Drain `workers` before destroying it.
class LibraryCache {
 public:
  LibraryCache(const Tree& tree, const Machine& machine, Workers& workers);
  LibraryCache(const LibraryCache&) = delete;
  LibraryCache& operator=(const LibraryCache&) = delete;
  ~LibraryCache();

  /// Starts, on a worker, what loading `path` is likely to need. It changes no result. It does most once a link map
  /// has been made, since that tells it the executable.
  void prepare(std::string path) const;

  [[nodiscard]] const Libraries& libraries() const;
  /// The state in which a process of `executable` reaches `main`.
  [[nodiscard]] const ProcessImage& started(std::string_view executable) const;

 private:
  struct Shared;
  std::unique_ptr<Shared> shared_;
};

}  // namespace kilter
