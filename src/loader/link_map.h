#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <tl/expected.hpp>
#include <vector>

#include "files/tree.h"
#include "machine/machine.h"
#include "support/workers.h"

namespace kilter {

/// Facts about shared libraries that hold in any process: parsed files, ld.so.cache and bindings already proven.
/// Shared between threads and between link maps.
class LibraryCache {
 public:
  LibraryCache(const Tree& tree, const Machine& machine, Workers& workers);
  ~LibraryCache();

  /// Starts, on a worker, what loading `path` is likely to need. It changes no result.
  void prepare(std::string path) const;
};

struct LoadMode {
  bool global = false;  // RTLD_GLOBAL
  bool lazy = false;    // RTLD_LAZY
  bool only_if_loaded = false;  // RTLD_NOLOAD
};

enum class LoadFault : uint8_t { not_found, invalid_file, truncated, missing_version, undefined_symbol };

struct LoadFailure {
  LoadFault fault = LoadFault::not_found;
  /// What dlerror would say. Checked code reads it.
  std::string message;
  /// The file that was being opened, then each one down to the one whose need is not met.
  std::vector<std::string> requesters;
  /// The library, version or symbol that is missing.
  std::string needed;

  /// The process would die on a signal, so no handler sees this.
  [[nodiscard]] bool crashes() const { return fault == LoadFault::truncated; }
};

/// The libraries of one simulated process, loaded by glibc's rules.
class LinkMap {
 public:
  /// A process that has started `executable`, with its dependencies and LD_PRELOAD.
  LinkMap(const LibraryCache& cache, std::string_view executable);

  /// dlopen, called from the library at `caller`, or from the executable if that is empty.
  /// Gives the path of the file. A failure leaves the link map as it was.
  tl::expected<std::string_view, LoadFailure> open(std::string_view name, LoadMode mode, std::string_view caller = {});
  /// Whether dlsym finds `symbol` through the handle of the loaded library at `path`.
  [[nodiscard]] bool finds_symbol(std::string_view path, std::string_view symbol) const;
  /// In the order of loading.
  [[nodiscard]] std::vector<std::string_view> paths() const;
};

}  // namespace kilter
