#include <fmt/core.h>

#include "environment/programs.h"
#include "flags/package.h"
#include "support/text.h"

namespace kilter {
namespace {

/// In the order of torch/utils/cpp_extension.py.
std::string toolkit_folder(const Tree& tree, const Machine& machine) {
  for (const char* name : {"CUDA_HOME", "CUDA_PATH"}) {
    const std::string_view folder = machine.variable(name).value_or("");
    if (!folder.empty()) return normal_path(join_path(machine.working_directory, folder));
  }
  const std::optional<std::string> nvcc = find_on_path(tree, machine, "nvcc");
  return nvcc ? std::string(parent_path(parent_path(*nvcc))) : "/usr/local/cuda";
}

std::optional<long long> major_version(std::string_view runtime_header) {
  constexpr std::string_view definition = "#define CUDART_VERSION";
  const size_t start = runtime_header.find(definition);
  if (start == std::string_view::npos) return std::nullopt;
  const auto number = parse_integer(trim(before(runtime_header.substr(start + definition.size()), '\n')));
  return number ? std::optional(*number / 1000) : std::nullopt;
}

}  // namespace

Result<void> add_cuda_toolkit(const FrameworkPackage& package, std::string_view built_with, BuildFlags& flags) {
  const Tree& tree = package.tree;
  const std::string home = toolkit_folder(tree, package.machine);
  // conda's toolkit keeps its headers only in the folder of the target.
  const std::string target = fmt::format("{}/targets/{}-linux", home, package.machine.architecture);
  for (const std::string& root : {home, target}) {
    const Result<std::string_view> header = tree.map(join_path(root, "include/cuda_runtime_api.h"));
    if (!header) continue;
    const std::optional<long long> ours = major_version(*header);
    const std::optional<long long> theirs = parse_integer(before(built_with, '.'));
    if (ours && theirs && ours != theirs) {
      return fail(fmt::format("{} was built with CUDA {}, and {} is CUDA {}; set CUDA_HOME to a CUDA {} toolkit",
                              package.request.framework, built_with, home, *ours, *theirs));
    }
    // Naming /usr/include would put it before the compiler's own headers.
    if (root != "/usr") {
      flags.include_folders.push_back(join_path(root, "include"));
      const bool has_lib64 = tree.stat(join_path(root, "lib64")).kind == FileKind::directory;
      flags.library_folders.push_back(join_path(root, has_lib64 ? "lib64" : "lib"));
    }
    flags.libraries.emplace_back("cudart");
    return {};
  }
  return fail("there is no CUDA toolkit in " + home + "; set CUDA_HOME");
}

void add_architectures(std::string_view text, BuildFlags& flags) {
  for (const std::string_view word : split(text, ' ')) {
    const std::string_view name = trim(word, "[]'\",");
    if (!name.starts_with("sm_") && !name.starts_with("compute_")) continue;
    flags.nvcc_options.push_back(fmt::format("-gencode=arch=compute_{},code={}", after_last(name, '_'), name));
  }
}

}  // namespace kilter
