#include <fmt/core.h>

#include <optional>
#include <utility>

#include "environment/discovery.h"
#include "environment/programs.h"
#include "files/path.h"
#include "support/text.h"

namespace kilter {
namespace {

std::string absolute(const Machine& machine, std::string_view path) {
  return normal_path(join_path(machine.working_directory, path));
}

/// The nearest `name` of one kind in `folder` or above it.
std::optional<std::string> find_upwards(const Tree& tree, std::string_view folder, std::string_view name,
                                        FileKind kind) {
  for (;; folder = parent_path(folder)) {
    if (std::string path = join_path(folder, name); tree.stat(path).kind == kind) return path;
    if (folder == parent_path(folder)) return std::nullopt;
  }
}

std::vector<std::string> selected_pyenv_versions(const Tree& tree, const Machine& machine, std::string_view root) {
  std::string text = replace_all(machine.variable("PYENV_VERSION").value_or(""), ":", "\n");
  if (text.empty()) {
    const std::string start = absolute(machine, machine.variable("PYENV_DIR").value_or(""));
    const auto local = find_upwards(tree, start, ".python-version", FileKind::file);
    text = tree.read(local.value_or(join_path(root, "version"))).value_or("");
  }
  std::vector<std::string> versions;
  for (const std::string_view line : split(text, '\n')) {
    const std::string_view word = before(trim(line), ' ');
    if (!word.empty() && !word.starts_with('#')) versions.emplace_back(word);
  }
  return versions;
}

/// pyenv takes "3.11" to mean the newest 3.11 that it has installed.
std::optional<std::string> pyenv_prefix(const Tree& tree, std::string_view root, const std::string& version) {
  const std::string folder = join_path(root, "versions");
  if (std::string exact = join_path(folder, version); tree.stat(exact).kind == FileKind::directory) return exact;
  const Directory* installed = tree.list(folder);
  if (installed == nullptr) return std::nullopt;
  const std::string_view flavour = version.ends_with('t') ? "t" : "";
  std::optional<std::string> best;
  std::optional<Version> newest;
  for (const DirectoryEntry& entry :
       installed->starting_with(version.substr(0, version.size() - flavour.size()) + ".")) {
    if (!entry.name.ends_with(flavour)) continue;
    const std::optional<Version> parsed = Version::parse(entry.name.substr(0, entry.name.size() - flavour.size()));
    if (!parsed || parsed->is_prerelease() || parsed <= newest) continue;
    newest = parsed;
    best = join_path(folder, entry.name);
  }
  return best;
}

bool is_pyenv_shim(const Tree& tree, std::string_view path) {
  if (base_name(parent_path(path)) != "shims") return false;
  const std::string start = tree.read(path, {.length = 1024}).value_or("");
  return start.starts_with("#!") && contains(start, "PYENV_ROOT");
}

/// What `pyenv which` would print, which takes it a tenth of a second.
Result<std::string> follow_pyenv_shim(const Tree& tree, const Machine& machine, std::string_view shim) {
  const std::string_view root = parent_path(parent_path(shim));
  const std::string_view program = base_name(shim);
  std::vector<std::string> versions = selected_pyenv_versions(tree, machine, root);
  versions.emplace_back("system");
  for (const std::string& version : versions) {
    if (version == "system") {
      if (auto found = find_on_path(tree, machine, program, parent_path(shim))) return *std::move(found);
      continue;
    }
    const std::optional<std::string> prefix = pyenv_prefix(tree, root, version);
    if (!prefix) return fail(fmt::format("pyenv selects Python {}, which is not installed", version));
    if (std::string path = fmt::format("{}/bin/{}", *prefix, program); is_program(tree, path)) return path;
  }
  return fail(fmt::format("{} is a pyenv shim, and no selected version has {}", shim, program));
}

Result<std::string> interpreter_in(const Tree& tree, const std::string& prefix) {
  for (const std::string_view name : {"bin/python3", "bin/python"}) {
    std::string path = join_path(prefix, name);
    // In a system's prefix `python` may be Python 2. Elsewhere it is the name that users type.
    const std::string plain = join_path(prefix, "bin/python");
    if (tree.stat(path).kind == FileKind::file) return tree.stat(plain).inode == tree.stat(path).inode ? plain : path;
    if (tree.read_link(path)) return path;
  }
  for (const std::string_view name : {"Scripts/python.exe", "python.exe"}) {
    if (tree.stat(join_path(prefix, name)).kind == FileKind::file) return join_path(prefix, name);
  }
  return fail(prefix + " is not a Python environment: it has no bin/python");
}

Result<Choice> choose(const Tree& tree, const Machine& machine, const std::string& path, std::string chosen_by) {
  Result<std::string> executable = path;
  if (tree.stat(path).kind == FileKind::directory) executable = interpreter_in(tree, path);
  if (is_pyenv_shim(tree, path)) executable = follow_pyenv_shim(tree, machine, path);
  if (executable && tree.stat(*executable).kind == FileKind::missing) {
    executable =
        tree.read_link(*executable)
            ? fail(fmt::format("{} leads to {}, which does not exist", *executable, tree.real_path(*executable)))
            : fail(*executable + " does not exist");
  }
  if (!executable) return fail(fmt::format("{} (from {})", executable.error().message, chosen_by));
  return Choice{*std::move(executable), std::move(chosen_by)};
}

}  // namespace

Result<Choice> choose_interpreter(const Tree& tree, const Machine& machine, std::string_view python) {
  if (!python.empty()) {
    const std::string path = absolute(machine, python);
    const bool is_command = !contains(python, "/") && !interpreter_in(tree, path) && !is_program(tree, path);
    return choose(tree, machine, is_command ? find_on_path(tree, machine, python).value_or(path) : path, "--python");
  }
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const std::string_view prefix = machine.variable(variable).value_or("");
    if (!prefix.empty()) return choose(tree, machine, absolute(machine, prefix), variable);
  }
  if (const auto venv = find_upwards(tree, machine.working_directory, ".venv", FileKind::directory)) {
    return choose(tree, machine, *venv, ".venv");
  }
  if (const auto found = find_on_path(tree, machine, "python3")) return choose(tree, machine, *found, "PATH");
  return fail("no Python environment found: none is active, there is no .venv, and PATH has no python3; use --python");
}

}  // namespace kilter
