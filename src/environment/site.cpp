// Builds sys.path as the interpreter and its `site` module do: PYTHONPATH, the standard library, a virtual
// environment's packages, the user's, and then the system's, each of the last three followed by what its .pth files
// add.

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "environment/discovery.h"
#include "files/path.h"
#include "support/text.h"

namespace kilter {
namespace {

class Site {
 public:
  Site(const Tree& tree, const Machine& machine, const Layout& layout, Environment& environment)
      : tree_(tree), machine_(machine), layout_(layout), environment_(environment) {}

  void run() {
    add_initial_entries();
    // Linux distributions patch `site`, and its source shows which of the patches it has.
    const std::string source = tree_.read(layout_.python.standard_library + "/site.py").value_or("");
    is_debian_ = contains(source, "dist-packages");

    if (is_virtual()) add_prefix(layout_.python.prefix, PathOrigin::site);
    find_user_site();
    if (environment_.user_site_enabled) add_site(environment_.user_site, PathOrigin::user_site);
    if (!layout_.includes_system) return;
    const PathOrigin origin = is_virtual() ? PathOrigin::system_site : PathOrigin::site;
    const bool is_fedora = contains(source, "RPM_BUILD_ROOT");
    if (is_fedora && environment_.user_site_enabled && !machine_.variable("RPM_BUILD_ROOT"))
      add_prefix("/usr/local", origin);
    add_prefix(layout_.python.base_prefix, origin);
    add_prefix(layout_.base_exec_prefix, origin);
  }

 private:
  [[nodiscard]] bool is_virtual() const { return layout_.python.prefix != layout_.python.base_prefix; }
  [[nodiscard]] std::string_view variable(std::string_view name) const { return machine_.variable(name).value_or(""); }
  [[nodiscard]] std::string absolute(std::string_view path) const {
    return normal_path(join_path(machine_.working_directory, path));
  }

  void add(PathEntry entry) {
    if (known_.insert(entry.path).second) environment_.search_path.push_back(std::move(entry));
  }

  void add_initial_entries() {
    if (const std::string_view python_path = variable("PYTHONPATH"); !python_path.empty()) {
      for (const std::string_view entry : split(python_path, ':')) add({absolute(entry), PathOrigin::python_path});
    }
    const PythonInstallation& python = layout_.python;
    const std::string archive = replace_all(layout_.versioned_name(), ".", "") + ".zip";
    add({join_path(parent_path(python.standard_library), archive), PathOrigin::standard_library});
    add({python.standard_library, PathOrigin::standard_library});
    add({python.extension_folder, PathOrigin::standard_library});
  }

  void find_user_site() {
    std::string base(variable("PYTHONUSERBASE"));
    if (base.empty() && !variable("HOME").empty()) base = join_path(variable("HOME"), ".local");
    if (base.empty()) return;
    environment_.user_site = absolute(fmt::format("{}/lib/{}/site-packages", base, layout_.versioned_name()));
    const std::string_view refusal = variable("PYTHONNOUSERSITE");
    environment_.user_site_enabled = layout_.includes_system && (refusal.empty() || parse_integer(refusal) == 0);
  }

  void add_prefix(std::string_view prefix, PathOrigin origin) {
    const std::string name = layout_.versioned_name();
    const auto add_folder = [&](std::string_view library, std::string_view version, std::string_view folder) {
      add_site(normal_path(fmt::format("{}/{}/{}/{}", prefix, library, version, folder)), origin);
    };
    if (is_debian_) {
      if (is_virtual()) add_folder("lib", name, "site-packages");
      add_folder("local/lib", name, "dist-packages");
      add_folder("lib", "python3", "dist-packages");
    }
    const std::string_view folder = is_debian_ ? "dist-packages" : "site-packages";
    add_folder(layout_.platform_library, name, folder);
    add_folder("lib", name, folder);
  }

  void add_site(const std::string& folder, PathOrigin origin) {
    if (!sites_.insert(folder).second || tree_.stat(folder).kind != FileKind::directory) return;
    add({folder, origin});
    const Directory* listing = tree_.list(folder);
    if (listing == nullptr) return;
    for (const DirectoryEntry& entry : listing->entries()) {
      if (entry.name.starts_with('.')) continue;
      if (entry.name.ends_with(".pth")) read_pth(join_path(folder, entry.name));
      if (entry.name.ends_with(".start") && has_start_files()) read_start(join_path(folder, entry.name));
    }
  }

  [[nodiscard]] bool has_start_files() const { return layout_.python.minor_version >= 15; }

  [[nodiscard]] std::vector<std::string> read_lines(const std::string& file) const {
    std::string text = tree_.read(file).value_or("");
    if (layout_.python.minor_version >= 12 && text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
    std::ranges::replace(text, '\r', '\n');
    std::vector<std::string> lines;
    for (std::string_view line : split(text, '\n')) {
      line = has_start_files() ? trim(line) : line.substr(0, line.find_last_not_of(" \t\f\v") + 1);
      if (!line.empty() && !line.starts_with('#')) lines.emplace_back(line);
    }
    return lines;
  }

  void read_pth(const std::string& file) {
    const bool code_is_replaced =
        has_start_files() && tree_.kind(file.substr(0, file.rfind('.')) + ".start") == FileKind::file;
    for (std::string& line : read_lines(file)) {
      if (line.starts_with("import ") || line.starts_with("import\t")) {
        if (!code_is_replaced) environment_.startup_lines.push_back({file, std::move(line)});
      } else if (std::string path = normal_path(join_path(parent_path(file), line));
                 tree_.stat(path).kind != FileKind::missing) {
        add({std::move(path), PathOrigin::pth_file, file});
      }
    }
  }

  /// A .start file (PEP 829) names functions to call, in place of the code in the .pth file of the same name.
  void read_start(const std::string& file) {
    for (const std::string& line : read_lines(file)) {
      const std::vector<std::string_view> parts = split(line, ':');
      if (parts.size() != 2) continue;
      environment_.startup_lines.push_back({file, fmt::format("import {0}; {0}.{1}()", parts[0], parts[1])});
    }
  }

  const Tree& tree_;
  const Machine& machine_;
  const Layout& layout_;
  Environment& environment_;
  bool is_debian_ = false;
  std::set<std::string> known_;
  std::set<std::string> sites_;
};

}  // namespace

void run_site(const Tree& tree, const Machine& machine, const Layout& layout, Environment& environment) {
  Site(tree, machine, layout, environment).run();
}

}  // namespace kilter
