// The flags that torch/utils/cpp_extension.py gives to a `CppExtension` or a `CUDAExtension`.

#include <cstring>

#include "elf/elf_file.h"
#include "flags/package.h"
#include "support/search.h"
#include "support/text.h"

namespace kilter {
namespace {

/// The first string literal of libtorch_python.so that starts with `start`. Empty if there is none.
std::string_view compiled_in(const FrameworkPackage& torch, std::string_view start) {
  const auto file = ElfFile::parse(torch.text("lib/libtorch_python.so"));
  if (!file) return {};
  const std::string needle = std::string(1, '\0').append(start);
  for (const std::string_view data : file->constant_data()) {
    const size_t found = find_bytes(data, needle);
    if (found != std::string_view::npos) return before(data.substr(found + 1), '\0');
  }
  return {};
}

/// Releases that build with older pybind11 share its registry of types only with modules that spell these alike.
void add_pybind11_abi(const FrameworkPackage& torch, BuildFlags& flags) {
  constexpr std::string_view mark = "__pybind11_internals_v";
  constexpr std::string_view compiler = "_gcc_libstdcpp";
  if (!contains(torch.text("utils/cpp_extension.py"), "_PYBIND11_")) return;
  const std::string_view key = compiled_in(torch, mark);
  const size_t start = key.find(compiler);
  if (start == std::string_view::npos) return;
  const std::string abi(trim(key.substr(start + compiler.size()), "_"));
  flags.definitions.insert(
      flags.definitions.end(),
      {R"(PYBIND11_COMPILER_TYPE="_gcc")", R"(PYBIND11_STDLIB="_libstdcpp")", "PYBIND11_BUILD_ABI=\"_" + abi + '"'});
}

Result<void> add_headers(const FrameworkPackage& torch, BuildFlags& flags) {
  std::string include = torch.path("include");
  // conda links the libraries from its prefix, where newer packages also keep the headers.
  if (!torch.has("include/ATen/ATen.h")) {
    include = join_path(parent_path(parent_path(torch.tree.real_path(torch.path("lib/libc10.so")))), "include");
  }
  const Result<std::string_view> header = torch.tree.map(join_path(include, "ATen/ATen.h"));
  if (!header) return fail(torch.path("include/ATen/ATen.h") + " is missing; reinstall torch");
  flags.standard = demanded_standard(*header);
  flags.include_folders = {include, join_path(include, "torch/csrc/api/include")};
  if (contains(torch.text("utils/cpp_extension.py"), "'THC'")) {
    flags.include_folders.insert(flags.include_folders.end(), {join_path(include, "TH"), join_path(include, "THC")});
  }
  if (!torch.request.python_headers.empty()) flags.include_folders.push_back(torch.request.python_headers);
  return {};
}

Result<void> add_cuda(const FrameworkPackage& torch, BuildFlags& flags) {
  const std::string_view built_with = literal_after(torch.text("version.py"), "\ncuda");
  if (built_with.empty())
    return fail("torch " + flags.version + " was not built for CUDA; leave out --cuda and --nvcc");
  if (Result<void> added = add_cuda_toolkit(torch, built_with, flags); !added) return added;
  flags.libraries.insert(flags.libraries.end(), {"c10_cuda", "torch_cuda"});
  if (!torch.request.nvcc) return {};
  flags.nvcc_options = {"-D__CUDA_NO_HALF_OPERATORS__", "-D__CUDA_NO_HALF_CONVERSIONS__",
                        "-D__CUDA_NO_BFLOAT16_CONVERSIONS__", "-D__CUDA_NO_HALF2_OPERATORS__",
                        "--expt-relaxed-constexpr"};
  add_architectures(compiled_in(torch, "sm_"), flags);
  return {};
}

}  // namespace

Result<BuildFlags> torch_flags(const FrameworkPackage& torch) {
  const Result<std::string> abi =
      abi_definition(torch.tree, torch.path("lib/libc10.so"), "_ZN3c106detail14torchCheckFailEPKcS2_jRK");
  if (!abi) return tl::unexpected(abi.error());
  BuildFlags flags{.version = std::string(literal_after(torch.text("version.py"), "__version__ =")),
                   .definitions = {*abi, "TORCH_API_INCLUDE_EXTENSION_H"},
                   .library_folders = {torch.path("lib")},
                   .libraries = {"c10", "torch", "torch_cpu", "torch_python"}};
  if (torch.request.pybind11) add_pybind11_abi(torch, flags);
  return add_headers(torch, flags)
      .and_then([&] { return torch.request.cuda ? add_cuda(torch, flags) : Result<void>(); })
      .map([&] { return std::move(flags); });
}

}  // namespace kilter
