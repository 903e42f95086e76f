#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tl/expected.hpp>
#include <vector>

#include "files/tree.h"
#include "loader/library_cache.h"
#include "machine/machine.h"
#include "support/workers.h"

// Every view that a link map gives lives as long as its LibraryCache. Paths are absolute and normal.

namespace kilter {

class LinkMap;

struct LoadMode {
  bool global = false;          // RTLD_GLOBAL
  bool lazy = false;            // RTLD_LAZY
  bool only_if_loaded = false;  // RTLD_NOLOAD
};

/// The rule that leads to a file. Those of a search are in the order in which it tries them.
enum class FoundBy : uint8_t { path, preload, rpath, library_path, runpath, cache, default_folder };

/// A file that a search meets.
struct Candidate {
  std::string_view path;
  FoundBy rule = FoundBy::path;
  /// The file whose RPATH or RUNPATH leads to it.
  std::string_view through;
  /// It cannot be read or is for another kind of machine, so the search goes on.
  bool passed_over = false;
};

struct LoadedLibrary {
  Candidate file;
  /// What was asked for: a soname or a path.
  std::string_view name;
  /// The first to ask: the library that needs it, or the caller of dlopen. Empty for the executable.
  std::string_view requester;
  /// The file whose opening brought it in, which may be itself or the executable.
  std::string_view opened_with;
  bool global = false;
  /// What each of its needs resolved to.
  std::vector<std::string_view> dependencies;
};

enum class LoadFault : uint8_t {
  not_found,
  invalid_file,
  truncated,
  missing_version,
  undefined_symbol,
  executable_stack,
  cpu_level
};

struct MissingSymbol {
  std::string name;
  std::string version;  // may be empty
};

struct LoadFailure {
  LoadFault fault = LoadFault::not_found;
  /// What dlerror would say. Checked code reads it.
  std::string message;
  /// The file that was being opened, then each one down to the one whose need is not met. Empty if the first is
  /// itself missing or unfit.
  std::vector<std::string> requesters;
  /// The library, version or symbol that is missing.
  std::string needed;
  /// The file that is invalid, cut short, refused or lacks the version; a bare soname if it is a described system's.
  /// For `not_found`, one that was passed over, if any.
  std::string culprit;
  /// The caller of dlopen.
  std::string caller;
  /// Every symbol that the last requester lacks, `needed` first.
  std::vector<MissingSymbol> missing_symbols;
  /// The link map at the moment of failure, before it was rolled back.
  std::shared_ptr<const LinkMap> process;

  /// The process would die on a signal, so no handler sees this.
  [[nodiscard]] bool crashes() const { return fault == LoadFault::truncated; }
};

/// The libraries of one simulated process, loaded by glibc's rules. Making or copying one is cheap.
class LinkMap {
 public:
  /// A process that has started `executable`, with its dependencies and LD_PRELOAD.
  LinkMap(const LibraryCache& cache, std::string_view executable);
  LinkMap(const LinkMap& other);
  LinkMap(LinkMap&& other) noexcept;
  LinkMap& operator=(const LinkMap& other);
  LinkMap& operator=(LinkMap&& other) noexcept;
  ~LinkMap();

  /// dlopen, called from the library at `caller`, or from the executable if that is empty or not loaded.
  /// Gives the path of the file; an empty `name` is the executable. A failure leaves the link map as it was.
  tl::expected<std::string_view, LoadFailure> open(std::string_view name, LoadMode mode, std::string_view caller = {});
  /// Whether dlsym finds `symbol` through the handle of the loaded library at `path`.
  [[nodiscard]] bool finds_symbol(std::string_view path, std::string_view symbol) const;
  /// In the order of loading.
  [[nodiscard]] std::vector<std::string_view> paths() const;

  /// False if the executable, its loader or one of its libraries is not in the tree, or the system is a described one.
  /// A missing library then proves nothing: `open` gives back a bare name that it cannot find, as it does for the
  /// libraries of a described driver, and `finds_symbol` is true.
  [[nodiscard]] bool knows_system() const;
  /// In the order of loading.
  [[nodiscard]] std::vector<LoadedLibrary> libraries() const;
  /// The loaded library that would satisfy a need for `name`, a soname or a path.
  [[nodiscard]] std::optional<LoadedLibrary> find(std::string_view name) const;
  /// Every file that a search for `name` on behalf of the loaded library at `requester` would meet if it did not
  /// stop, in order. What is already loaded is not considered.
  [[nodiscard]] std::vector<Candidate> candidates(std::string_view name, std::string_view requester = {}) const;

 private:
  std::unique_ptr<ProcessImage> image_;
};

}  // namespace kilter
