#include "flags/flags.h"

#include <memory>

#include "cli/command.h"
#include "cli/host.h"
#include "cli/options.h"
#include "files/listing.h"
#include "files/path.h"
#include "report/build_flags.h"

namespace kilter {
namespace {

constexpr std::string_view examples = R"(Examples:
  g++ -shared -fPIC op.cc -o op.so $(kilter flags torch)
  nvcc -c kernel.cu -Xcompiler -fPIC $(kilter flags torch --nvcc --cflags)
  kilter flags jax --format cmake > jax.cmake
  kilter flags tensorflow --python unpacked-macos-wheel/)";

struct FlagsOptions {
  FlagsRequest request;
  EnvironmentOptions environment;
  FlagsFormat format = FlagsFormat::shell;
  bool cflags = false;
  bool libs = false;
};

Result<FlagsFormat> parse_format(const std::string& name) {
  if (name == "shell") return FlagsFormat::shell;
  if (name == "json") return FlagsFormat::json;
  if (name == "cmake") return FlagsFormat::cmake;
  if (name == "pkg-config") return FlagsFormat::pkg_config;
  return fail("'" + name + "' is not shell, json, cmake or pkg-config");
}

void look_in(const Tree& tree, const Environment& environment, FlagsRequest& request) {
  for (const PathEntry& entry : environment.search_path) request.search_path.push_back(entry.path);
  // A project that is installed as editable may be found by an import hook alone.
  if (const Distribution* installed = environment.find_distribution(request.framework)) {
    if (const std::optional<std::string>& source = installed->editable_source()) request.search_path.push_back(*source);
  }
  const PythonInstallation& python = environment.python;
  const std::string headers = join_path(python.base_prefix, "include/").append(base_name(python.standard_library));
  for (const std::string& folder : {headers, headers + "m"}) {
    if (tree.stat(folder + "/Python.h").kind == FileKind::file) request.python_headers = folder;
  }
}

/// Where packages may be, given an unpacked wheel, or a prefix or an interpreter that kilter cannot check.
std::vector<std::string> folders_near(const Tree& tree, const std::string& path) {
  std::vector<std::string> folders{path};
  const bool is_folder = tree.stat(path).kind == FileKind::directory;
  const std::string library = join_path(is_folder ? path : parent_path(parent_path(path)), "lib");
  if (tree.stat(path).kind == FileKind::missing) return folders;
  for (const DirectoryEntry& entry : entries_in(tree, library, "python3")) {
    folders.push_back(join_path(library, entry.name + "/site-packages"));
  }
  return folders;
}

Result<BuildFlags> read_flags(const FlagsOptions& options, Host& host) {
  FlagsRequest request = options.request;
  request.cuda |= request.nvcc;
  const Tree& tree = host.tree();
  const std::string& python = options.environment.python;
  const Result<const Environment*> opened = host.open_environment(python);
  if (opened) {
    look_in(tree, **opened, request);
  } else if (!python.empty()) {
    request.search_path = folders_near(tree, normal_path(join_path(host.machine().working_directory, python)));
  }
  const Result<std::optional<BuildFlags>> flags = read_build_flags(tree, host.machine(), request);
  if (!flags) return tl::unexpected(flags.error());
  if (*flags) return **flags;
  if (!opened) return tl::unexpected(opened.error());
  return fail(request.framework + " is not installed in " + (*opened)->python.prefix + " (from " +
              (*opened)->chosen_by + "); name another environment with --python");
}

Result<Outcome> run_flags(const FlagsOptions& options, Host& host) {
  if (options.request.framework.empty()) return fail("name a framework: torch, tensorflow or jax");
  Result<BuildFlags> flags = read_flags(options, host);
  if (!flags) return tl::unexpected(flags.error());
  if (options.cflags && !options.libs) flags->library_folders = flags->libraries = {};
  if (options.libs && !options.cflags) {
    flags->include_folders = flags->definitions = flags->nvcc_options = {};
    flags->standard = 0;
  }
  return render_build_flags(*flags, options.format).map([](std::string text) { return Outcome{std::move(text)}; });
}

}  // namespace

Command flags_command() {
  const auto options = std::make_shared<FlagsOptions>();
  FlagsRequest& request = options->request;
  const auto take_framework = [&request](const std::string& name) -> Result<void> {
    if (!request.framework.empty()) return fail("name only one");
    request.framework = name;
    return {};
  };
  const auto take_format = [&format = options->format](const std::string& name) {
    return parse_format(name).map([&](FlagsFormat parsed) { format = parsed; });
  };
  Command command{
      .name = "flags",
      .summary = "Print the flags to compile and link a custom operator",
      .examples = examples,
      .options =
          {
              {"FRAMEWORK", "", "torch, tensorflow or jax", take_framework},
              flag_option("--cflags", "Only the flags for compiling", options->cflags),
              flag_option("--libs", "Only the flags for linking", options->libs),
              flag_option("--cuda", "Add the CUDA toolkit and the framework's CUDA libraries", request.cuda),
              flag_option("--nvcc", "As --cuda, with nvcc's options and the framework's architectures", request.nvcc),
              flag_option("--pybind11", "Add the quoted macros that older torch gives to pybind11", request.pybind11),
              {"--format", "FORMAT", "shell, json, cmake or pkg-config", take_format},
              {"--json", "", "The same as --format json",
               [take_format](const std::string&) { return take_format("json"); }},
          },
      .run = [options](Host& host) { return run_flags(*options, host); },
  };
  options->environment.add_to(command);
  return command;
}

}  // namespace kilter
