#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "environment/environment.h"

// The steps of `open_environment`, in order.

namespace kilter {

struct Choice {
  std::string executable;  // absolute, with its links kept
  std::string chosen_by;
};

/// Which interpreter is meant. `python` is as for `open_environment`.
Result<Choice> choose_interpreter(const Tree& tree, const Machine& machine, std::string_view python);

/// An installation, with the details that only `site` needs.
struct Layout {
  PythonInstallation python;
  EnvironmentKind kind = EnvironmentKind::system;
  /// False in a virtual environment that keeps the user's and the system's packages out.
  bool includes_system = true;
  std::string platform_library = "lib";  // sys.platlibdir
  std::string base_exec_prefix;

  /// Such as "python3.13t".
  [[nodiscard]] std::string versioned_name() const {
    return "python3." + std::to_string(python.minor_version) + (python.free_threaded ? "t" : "");
  }
};

Result<Layout> read_layout(const Tree& tree, const Machine& machine, const std::string& executable);

/// Fills in the search path, the start-up lines and the user site.
void run_site(const Tree& tree, const Machine& machine, const Layout& layout, Environment& environment);

std::vector<std::unique_ptr<Distribution>> find_distributions(const Tree& tree, const Environment& environment);

}  // namespace kilter
