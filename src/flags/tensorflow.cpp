// The flags of tensorflow/python/platform/sysconfig.py. That file shows which flags a release has, and native code
// holds their values.

#include <algorithm>

#include "elf/elf_file.h"
#include "files/listing.h"
#include "flags/package.h"
#include "support/text.h"

namespace kilter {
namespace {

constexpr std::string_view framework_library = "libtensorflow_framework";
constexpr std::string_view main_extension = "python/_pywrap_tensorflow_internal.so";

/// From the name of a .dist-info beside the package, which is tensorflow, tensorflow_cpu, tf_nightly or the like.
std::string version_of(const FrameworkPackage& tensorflow) {
  const std::string_view site = parent_path(tensorflow.folder);
  constexpr std::string_view suffix = ".dist-info";
  for (const DirectoryEntry& entry : entries_in(tensorflow.tree, site, "t")) {
    const std::string_view name = entry.name;
    if (!name.ends_with(suffix) || (!name.starts_with("tensorflow") && !name.starts_with("tf_nightly"))) continue;
    const std::string_view record = tensorflow.tree.map(join_path(site, entry.name + "/RECORD")).value_or("");
    if (contains(record, "\ntensorflow/__init__.py,") || record.starts_with("tensorflow/__init__.py,")) {
      return std::string(after_last(name.substr(0, name.size() - suffix.size()), '-'));
    }
  }
  return {};
}

/// The name with the major version alone in it, which is the library's own name for itself. Empty if there is none.
std::string library_name(const FrameworkPackage& tensorflow) {
  std::string unversioned;
  for (const DirectoryEntry& entry : entries_in(tensorflow.tree, tensorflow.folder, framework_library)) {
    const auto dots = std::ranges::count(entry.name, '.');
    if (dots == 2) return entry.name;
    if (dots == 1) unversioned = entry.name;
  }
  return unversioned;
}

std::string linker_spelling(std::string_view name) {
  // Apple's linker has no `-l:`.
  if (name.ends_with(".dylib") || name.ends_with(".so")) return std::string(name.substr(3, name.rfind('.') - 3));
  return ":" + std::string(name);
}

bool is_mach_o(std::string_view bytes) {
  return bytes.starts_with("\xcf\xfa\xed\xfe") || bytes.starts_with("\xca\xfe\xba\xbe");
}

/// A monolithic build has no such library. A damaged one has lost it, and still asks for it.
bool needs_framework_library(std::string_view extension) {
  const auto file = ElfFile::parse(extension);
  return file && std::ranges::any_of(file->dynamic().needed,
                                     [](std::string_view name) { return name.starts_with(framework_library); });
}

Result<void> add_cuda(const FrameworkPackage& tensorflow, BuildFlags& flags) {
  const std::string_view build_info = tensorflow.text("python/platform/build_info.py");
  const std::string_view built_with = literal_after(build_info, "'cuda_version'");
  if (built_with.empty()) return fail("this build of tensorflow was not built for CUDA; leave out --cuda and --nvcc");
  flags.definitions.emplace_back("GOOGLE_CUDA=1");
  if (tensorflow.request.nvcc) {
    flags.nvcc_options = {"--expt-relaxed-constexpr"};
    const size_t list = build_info.find("'cuda_compute_capabilities'");
    if (list != std::string_view::npos) add_architectures(before(build_info.substr(list), ']'), flags);
  }
  return add_cuda_toolkit(tensorflow, built_with, flags);
}

}  // namespace

Result<BuildFlags> tensorflow_flags(const FrameworkPackage& tensorflow) {
  if (!tensorflow.has("include")) return fail(tensorflow.path("include") + " is missing; reinstall TensorFlow");
  const std::string library = library_name(tensorflow);
  if (library.empty() && needs_framework_library(tensorflow.text(main_extension))) {
    return fail(tensorflow.folder + " has lost its " + std::string(framework_library) + "; reinstall it");
  }
  const std::string_view binary = library.empty() ? main_extension : library;
  // libc++ has one ABI, for which TensorFlow says 0.
  const Result<std::string> abi =
      is_mach_o(tensorflow.text(binary))
          ? "_GLIBCXX_USE_CXX11_ABI=0"
          : abi_definition(tensorflow.tree, tensorflow.path(binary), "_ZN10tensorflow12OpDefBuilder5InputE");
  if (!abi) return tl::unexpected(abi.error());

  BuildFlags flags{
      .version = version_of(tensorflow), .include_folders = {tensorflow.path("include")}, .definitions = {*abi}};
  const std::string_view sysconfig = tensorflow.text("python/platform/sysconfig.py");
  if (contains(sysconfig, "EIGEN_MAX_ALIGN_BYTES")) flags.definitions.emplace_back("EIGEN_MAX_ALIGN_BYTES=64");
  // Abseil's guard is only a floor: the releases that name a standard began with C++17, while it demanded C++14.
  if (contains(sysconfig, "--std=")) {
    flags.standard = std::max(17, demanded_standard(tensorflow.text("include/absl/base/policy_checks.h")));
  }
  if (!library.empty()) {
    flags.library_folders = {tensorflow.folder};
    flags.libraries = {linker_spelling(library)};
  }
  const Result<void> cuda = tensorflow.request.cuda ? add_cuda(tensorflow, flags) : Result<void>();
  return cuda.map([&] { return std::move(flags); });
}

}  // namespace kilter
