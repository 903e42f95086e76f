// Works out what CPython would conclude about itself at start-up (Modules/getpath.py): it looks for `os.py` above
// the folder of its real executable, or above the `home` that a virtual environment's pyvenv.cfg names.

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "elf/elf_file.h"
#include "elf/python_binary.h"
#include "environment/discovery.h"
#include "files/path.h"
#include "support/text.h"

namespace kilter {
namespace {

constexpr int oldest_minor = 7;

struct VenvConfig {
  std::string prefix;
  Variables settings;

  [[nodiscard]] std::string get(std::string_view key) const {
    const auto found = settings.find(key);
    return found == settings.end() ? std::string() : found->second;
  }
};

std::optional<VenvConfig> read_venv_config(const Tree& tree, std::string_view executable) {
  const std::string_view folder = parent_path(executable);
  const Result<std::string> text = tree.read(join_path(folder, "pyvenv.cfg")).or_else([&](const Error&) {
    return tree.read(join_path(parent_path(folder), "pyvenv.cfg"));
  });
  if (!text) return std::nullopt;
  VenvConfig config{.prefix = std::string(parent_path(folder))};
  for (const std::string_view line : split(*text, '\n')) {
    const std::string_view key = before(line, '=');
    if (key.size() < line.size()) config.settings[to_lower(trim(key))] = trim(line.substr(key.size() + 1));
  }
  return config;
}

std::string_view libpython_name(const ElfFile& program) {
  for (const std::string_view needed : program.dynamic().needed) {
    if (base_name(needed).starts_with("libpython")) return base_name(needed);
  }
  return {};
}

Result<ElfFile> open_interpreter(const Tree& tree, const std::string& executable, std::string_view real_name) {
  const auto unsupported = [&](std::string_view what) {
    return fail(fmt::format("{} is {}; kilter checks CPython on Linux with glibc", executable, what));
  };
  const Result<std::string_view> bytes = tree.map(executable);
  if (!bytes) return tl::unexpected(bytes.error());
  if (bytes->starts_with("MZ")) return unsupported("a Windows program");
  if (bytes->starts_with("\xcf\xfa\xed\xfe") || bytes->starts_with("\xca\xfe\xba\xbe"))
    return unsupported("a macOS program");
  if (real_name.starts_with("pypy")) return unsupported("PyPy");
  if (real_name.starts_with("graalpy")) return unsupported("GraalPy");
  if (bytes->starts_with("#!")) {
    return fail(executable + " is a script, not a Python interpreter; give --python the interpreter that it starts");
  }
  tl::expected<ElfFile, ElfFault> program = ElfFile::parse(*bytes);
  if (!program && program.error().kind == ElfFault::Kind::other_class) return unsupported("a 32-bit program");
  if (!program || (!contains(real_name, "python") && libpython_name(*program).empty())) {
    return fail(executable + " is not a Python interpreter");
  }
  if (contains(program->interpreter(), "musl")) return unsupported("built for musl");
  return *std::move(program);
}

struct NamedVersion {
  int minor = 0;
  std::string flags;  // such as "t" for a free-threaded build
};

/// From a name such as python3.12 or libpython3.13t.so.1.0.
std::optional<NamedVersion> version_in_name(std::string_view name) {
  constexpr std::string_view start = "python3.";
  if (!contains(name, start)) return std::nullopt;
  const std::string_view tail = before(name.substr(name.find(start) + start.size()), '.');
  const std::string_view digits = tail.substr(0, tail.find_first_not_of("0123456789"));
  const std::optional<long long> minor = digits.size() <= 2 ? parse_integer(digits) : std::nullopt;
  if (!minor) return std::nullopt;
  return NamedVersion{static_cast<int>(*minor), std::string(tail.substr(digits.size()))};
}

std::optional<Version> configured_version(const std::optional<VenvConfig>& venv) {
  if (!venv) return std::nullopt;
  // virtualenv writes "3.12.1.final.0".
  const std::string text = venv->get("version").empty() ? venv->get("version_info") : venv->get("version");
  return Version::parse(text.substr(0, text.find(".final")));
}

std::optional<NamedVersion> find_version(const Tree& tree, const ElfFile& program, std::string_view real,
                                         const std::optional<VenvConfig>& venv) {
  if (auto version = version_in_name(libpython_name(program))) return version;
  if (auto version = version_in_name(base_name(real))) return version;
  if (const auto version = configured_version(venv)) return NamedVersion{static_cast<int>(version->part(1))};
  // A copy that is named only `python`, beside one library.
  const Directory* libraries = tree.list(join_path(parent_path(parent_path(real)), "lib"));
  if (libraries == nullptr) return std::nullopt;
  const std::span<const DirectoryEntry> folders = libraries->starting_with("python3.");
  return folders.empty() ? std::nullopt : version_in_name(folders.back().name);
}

/// CPython follows the links of its executable, but not those of the folders that lead to it.
std::string follow_last_links(const Tree& tree, std::string path) {
  for (int i = 0; i < most_links; ++i) {
    const std::optional<std::string> target = tree.read_link(path);
    if (!target) break;
    path = normal_path(join_path(parent_path(path), *target));
  }
  return path;
}

bool adopt_prefix(const Tree& tree, std::string_view prefix, Layout& layout) {
  for (const char* library : {"lib", "lib64"}) {
    const std::string folder = join_path(join_path(prefix, library), layout.versioned_name());
    if (tree.kind(folder + "/os.py") != FileKind::file && tree.kind(folder + "/os.pyc") != FileKind::file) continue;
    layout.python.base_prefix = layout.base_exec_prefix = prefix;
    layout.python.standard_library = folder;
    layout.platform_library = library;
    return true;
  }
  return false;
}

Result<void> find_base(const Tree& tree, const Machine& machine, const std::optional<VenvConfig>& venv,
                       Layout& layout) {
  const std::string& executable = layout.python.executable;
  if (const std::string_view home = machine.variable("PYTHONHOME").value_or(""); !home.empty()) {
    const auto absolute = [&](std::string_view path) {
      return normal_path(join_path(machine.working_directory, path));
    };
    if (!adopt_prefix(tree, absolute(before(home, ':')), layout)) {
      return fail(fmt::format("PYTHONHOME is {}, which has no standard library for {}", home, layout.versioned_name()));
    }
    layout.base_exec_prefix = absolute(after_last(home, ':'));
    return {};
  }
  const std::string linked = follow_last_links(tree, executable);
  const std::string real = tree.real_path(executable);
  const std::string home = venv ? normal_path(venv->get("home")) : std::string();
  for (std::string_view folder : {std::string_view(home), parent_path(linked), parent_path(real)}) {
    for (; folder.starts_with('/') && folder != parent_path(folder); folder = parent_path(folder)) {
      if (adopt_prefix(tree, folder, layout)) return {};
    }
  }
  return fail(
      fmt::format("{} has no standard library: lib/{}/os.py is not found", executable, layout.versioned_name()));
}

void find_environment(const Tree& tree, const std::optional<VenvConfig>& venv, Layout& layout) {
  PythonInstallation& python = layout.python;
  python.prefix = venv ? venv->prefix : python.base_prefix;
  const std::string library = python.standard_library;
  if (venv) {
    const std::string system = to_lower(venv->get("include-system-site-packages"));
    layout.includes_system = system.empty() || system == "true";
    layout.kind = venv->settings.contains("uv") ? EnvironmentKind::uv : EnvironmentKind::venv;
  } else if (tree.stat(python.prefix + "/conda-meta").kind == FileKind::directory) {
    layout.kind = EnvironmentKind::conda;
  } else if (const auto original = tree.read(library + "/orig-prefix.txt");
             original && adopt_prefix(tree, trim(*original), layout)) {
    // Before version 20, virtualenv copied part of the standard library and wrote no pyvenv.cfg.
    layout.includes_system = tree.kind(library + "/no-global-site-packages.txt") == FileKind::missing;
    layout.kind = EnvironmentKind::venv;
  }
}

std::vector<std::string> extension_suffixes(const PythonInstallation& python, std::string_view named_flags) {
  const auto tagged = [&](std::string_view debug) {
    return fmt::format(".cpython-3{}{}{}{}-{}-linux-gnu.so", python.minor_version, python.free_threaded ? "t" : "",
                       debug, python.minor_version == 7 ? "m" : "", python.architecture);
  };
  std::vector<std::string> suffixes;
  if (named_flags == "d" || named_flags == "td") suffixes.push_back(tagged("d"));
  suffixes.push_back(tagged(""));
  if (python.minor_version < 15) {
    suffixes.emplace_back(".abi3.so");
  } else {
    for (const std::string_view abi : {"abi3", "abi3t"}) {
      if (abi == "abi3" && python.free_threaded) continue;
      suffixes.push_back(fmt::format(".{}-{}-linux-gnu.so", abi, python.architecture));
      suffixes.push_back(fmt::format(".{}.so", abi));
    }
  }
  suffixes.emplace_back(".so");
  return suffixes;
}

std::optional<int> micro_version_in_header(const Tree& tree, const Layout& layout) {
  constexpr std::string_view definition = "#define PY_MICRO_VERSION";
  const std::string path = fmt::format("{}/include/{}{}/patchlevel.h", layout.python.base_prefix,
                                       layout.versioned_name(), layout.python.minor_version == 7 ? "m" : "");
  const std::string text = tree.read(path).value_or("");
  const size_t at = text.find(definition);
  if (at == std::string::npos) return std::nullopt;
  return parse_integer(trim(before(std::string_view(text).substr(at + definition.size()), '\n')));
}

/// The bytes of libpython if the executable needs it, and otherwise its own. Empty if they cannot be found.
std::string_view runtime_bytes(const Tree& tree, const ElfFile& program, const Layout& layout) {
  const PythonInstallation& python = layout.python;
  const std::string_view library = libpython_name(program);
  if (library.empty()) return tree.map(python.executable).value_or("");
  const std::string_view run_path = program.dynamic().runpath.value_or(program.dynamic().rpath.value_or(""));
  const std::string folders =
      fmt::format("{0}:{1}/{2}:{1}/lib/{3}-linux-gnu",
                  replace_all(run_path, "$ORIGIN", parent_path(tree.real_path(python.executable))), python.base_prefix,
                  layout.platform_library, python.architecture);
  for (const std::string_view folder : split(folders, ':')) {
    if (!folder.starts_with('/')) continue;
    if (const Result<std::string_view> bytes = tree.map(join_path(folder, library))) return *bytes;
  }
  return {};
}

void read_runtime(const Tree& tree, const ElfFile& program, const std::optional<VenvConfig>& venv, Layout& layout) {
  PythonInstallation& python = layout.python;
  const PythonBinary binary = read_python_binary(runtime_bytes(tree, program, layout));
  if (binary.builtin_modules)
    python.builtin_modules.emplace(binary.builtin_modules->begin(), binary.builtin_modules->end());
  python.micro_version = binary.micro_version ? binary.micro_version : micro_version_in_header(tree, layout);
  // pyvenv.cfg comes last, since it is not rewritten when the base interpreter is upgraded.
  const std::optional<Version> configured = configured_version(venv);
  if (!python.micro_version && configured && configured->release.size() > 2) python.micro_version = configured->part(2);
}

}  // namespace

Result<Layout> read_layout(const Tree& tree, const Machine& machine, const std::string& executable) {
  const std::string real = tree.real_path(executable);
  const Result<ElfFile> program = open_interpreter(tree, executable, base_name(real));
  if (!program) return tl::unexpected(program.error());
  const std::optional<VenvConfig> venv = read_venv_config(tree, executable);
  const bool is_python2 = contains(base_name(real), "python2") || contains(libpython_name(*program), "python2");
  const std::optional<NamedVersion> version = is_python2 ? NamedVersion{} : find_version(tree, *program, real, venv);
  if (!version) return fail("cannot tell which version of Python " + executable + " is");
  if (version->minor < oldest_minor) {
    return fail(fmt::format("{} is older than Python 3.{}, the oldest that kilter checks", executable, oldest_minor));
  }

  Layout layout{.python = {.executable = executable, .minor_version = version->minor}};
  PythonInstallation& python = layout.python;
  python.architecture = program->architecture();
  // A free-threaded build may be installed under the plain name. Only it exports this function.
  python.free_threaded =
      version->flags.starts_with('t') ||
      (version->minor >= 13 && contains(program->dynamic().strings.substr(0, 1U << 17U), "_Py_DecRefShared"));
  if (const Result<void> found = find_base(tree, machine, venv, layout); !found) return tl::unexpected(found.error());
  find_environment(tree, venv, layout);
  python.extension_folder =
      fmt::format("{}/{}/{}/lib-dynload", layout.base_exec_prefix, layout.platform_library, layout.versioned_name());
  python.extension_suffixes = extension_suffixes(python, version->flags);
  read_runtime(tree, *program, venv, layout);
  return layout;
}

}  // namespace kilter
