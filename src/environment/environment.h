#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "environment/distribution.h"
#include "files/tree.h"
#include "machine/machine.h"
#include "packaging/marker.h"
#include "support/result.h"

namespace kilter {

/// A CPython installation, as its files describe it.
struct PythonInstallation {
  std::string executable;  // sys.executable
  std::string prefix;
  std::string base_prefix;
  std::string standard_library;  // the folder of os.py
  int minor_version = 0;         // of Python 3
  std::optional<int> micro_version;
  bool free_threaded = false;
  /// The folder of the standard library's extension modules.
  std::string extension_folder;
  std::string architecture;                     // as `uname -m` spells it
  std::vector<std::string> extension_suffixes;  // in the order that the import system tries them
  /// The modules that are compiled into the interpreter. Unknown if its table of them cannot be read.
  std::optional<std::set<std::string, std::less<>>> builtin_modules;
};

enum class PathOrigin : uint8_t { python_path, standard_library, user_site, site, system_site, pth_file };

struct PathEntry {
  std::string path;
  PathOrigin origin = PathOrigin::site;
  std::string pth_file;  // which file added it, for `PathOrigin::pth_file`
};

/// A line of a .pth file that `site` executes at start-up.
struct StartupLine {
  std::string file;
  std::string code;
};

/// A distribution's entry for a file.
struct Claim {
  const Distribution* owner = nullptr;
  const RecordedFile* file = nullptr;
};

/// What made an environment, which decides how packages get installed in it.
enum class EnvironmentKind : uint8_t { system, venv, uv, conda };

/// A Python environment, read from its files alone. Immutable, and shared between threads.
struct Environment {
  PythonInstallation python;
  /// How it was chosen, such as "--python" or "VIRTUAL_ENV".
  std::string chosen_by;
  EnvironmentKind kind = EnvironmentKind::system;
  /// The user's own site-packages, whether or not it exists, and whether `site` would add it.
  std::string user_site;
  bool user_site_enabled = false;
  /// sys.path after `site` has run, without the first entry, which depends on how Python is started.
  std::vector<PathEntry> search_path;
  std::vector<StartupLine> startup_lines;
  /// In the order of `search_path`, so of two with one name the first is the one that `importlib.metadata` finds.
  /// Those that it does not see, such as conda's C libraries, come last.
  std::vector<std::unique_ptr<Distribution>> distributions;

  /// `name` need not be normalised. Null if it is not installed, or if `importlib.metadata` does not see it.
  [[nodiscard]] const Distribution* find_distribution(std::string_view name) const;
  /// The distributions that list `path`, whether or not it exists. Of several, the one whose copy is on disk is first.
  /// One that keeps no list, or is editable, owns what lies in its top-level modules.
  [[nodiscard]] std::vector<const Distribution*> owners(std::string_view path) const;
  /// The entries of those that do list it, in the same order.
  [[nodiscard]] std::vector<Claim> claims(std::string_view path) const;
  /// What the environment markers of a requirement see here.
  [[nodiscard]] MarkerValues marker_values() const;
};

/// The environment of `python`, an interpreter or a prefix. If that is empty, the one that the user is in.
Result<Environment> open_environment(const Tree& tree, const Machine& machine, std::string_view python);

/// The folder that installers put packages in.
Result<std::string> installation_site(const Environment& environment);

}  // namespace kilter
