#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "environment/environment.h"
#include "loader/library_cache.h"
#include "packaging/requirement.h"

namespace kilter {

/// What leads a framework to a libtpu, in order of precedence.
enum class RuntimeRule : uint8_t {
  variable,  // a TPU_LIBRARY_PATH that the user set
  hook,      // `kilter runtime add`
  bundled,   // torch_xla/lib/libtpu.so
  package,   // the importable `libtpu`
  loader,    // a libtpu.so where the dynamic loader looks
  none,
};

enum class RuntimeFit : uint8_t {
  unknown,  // there is no pin, no file, or nothing that tells the file's release
  pinned,
  chosen,  // not known to meet the pin, but the user chose it for this pin, with `--shared` or `--library`
  other_release,
};

/// The libtpu that one framework opens when it is the only one in its process.
struct RuntimeSelection {
  /// jax, torch-xla or tensorflow-tpu.
  const Distribution* framework = nullptr;
  std::string_view module;
  std::optional<Requirement> pin;
  RuntimeRule rule = RuntimeRule::none;
  /// Empty if it finds none. Under `RuntimeRule::variable` it may not exist.
  std::string path;
  /// Such as "libtpu 0.0.21". Empty if unknown.
  std::string release;
  /// The installed distribution that owns the file, or null.
  const Distribution* provider = nullptr;
  RuntimeFit fit = RuntimeFit::unknown;
  /// Why the hook's entry for it no longer serves, as a clause. Empty if it does, or if there is none.
  std::string stale;
};

/// One for each such framework that is installed.
std::vector<RuntimeSelection> select_runtimes(const Tree& tree, const Machine& machine, const Environment& environment,
                                              const LibraryCache& libraries);

/// Such as "hook".
std::string_view name_of(RuntimeRule rule);
/// Ends "found by ...".
std::string_view describe(RuntimeRule rule);

}  // namespace kilter
