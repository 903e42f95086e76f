#include "checks/accelerators/first_use.h"

#include <algorithm>
#include <array>

#include "checks/ownership.h"
#include "files/path.h"
#include "loader/library.h"
#include "machine/hardware.h"
#include "support/text.h"

namespace kilter {
namespace {

using Weight = FirstUse::Weight;

bool is_cuda_library(std::string_view path) {
  constexpr std::array<std::string_view, 11> stems{"libcudart", "libcublas",   "libcudnn",    "libcufft",
                                                   "libcurand", "libcusolver", "libcusparse", "libcupti",
                                                   "libnccl",   "libnvrtc",    "libnvJitLink"};
  return std::ranges::any_of(stems, [name = base_name(path)](std::string_view stem) { return name.starts_with(stem); });
}

/// A wheel's own copy has a hash in its name, as in libcudnn-74a4c495.so.9.1.0.
bool is_cudnn_shim(std::string_view path) {
  return base_name(path).starts_with("libcudnn.so.") || base_name(path).starts_with("libcudnn-");
}

/// cuDNN's parts export their version as one word: major, minor and patch, a byte each.
std::string exported_cudnn_version(const Library& library) {
  for (const char* name : {"cudnn_graph_version", "cudnn_ops_infer_version"}) {
    const auto symbol = library.symbols().find(SymbolQuery(name));
    const auto word = symbol ? record_at<uint32_t>(library.file().at(symbol->st_value), 0) : std::nullopt;
    if (!word) continue;
    return std::to_string(*word >> 16U) + "." + std::to_string((*word >> 8U) & 0xFFU) + "." +
           std::to_string(*word & 0xFFU);
  }
  return {};
}

class Rehearsal {
 public:
  Rehearsal(const Subject& subject, LinkMap imported) : subject_(subject), process_{std::move(imported)} {}

  GpuProcess run(const Framework& framework) && {
    for (const FirstUse& use : framework.first_use) open(use);
    note_dependencies(framework.kernels);
    const auto shim = std::ranges::find_if(process_.libraries, is_cudnn_shim);
    if (shim != process_.libraries.end()) open_cudnn(*shim);
    return std::move(process_);
  }

 private:
  /// The path of the library. Empty if it does not load, or is only supposed to.
  std::string open(const FirstUse& use) {
    auto opened = process_.link_map.open(use.name, {.global = use.global}, use.caller);
    if (use.weight == Weight::preload) return {};
    if (!opened) {
      process_.failures.push_back({std::move(opened.error()), use.weight});
      return {};
    }
    if (!opened->starts_with('/')) {
      if (use.weight == Weight::essential) note_unknown(*opened);
      return {};
    }
    note_dependencies(*opened);
    return std::string(*opened);
  }

  void note_unknown(std::string_view name) {
    if (std::ranges::count(process_.unknown, name) == 0) process_.unknown.emplace_back(name);
  }

  void note_dependencies(std::string_view path) {
    const std::optional<LoadedLibrary> library = process_.link_map.find(path);
    if (!library || std::ranges::count(process_.libraries, library->file.path) != 0) return;
    if (is_cuda_library(path)) process_.libraries.emplace_back(library->file.path);
    for (const std::string& name : needed_by(subject_, path)) {
      if (is_cuda_library(name) && !process_.link_map.find(name)) note_unknown(name);
    }
    for (const std::string_view dependency : library->dependencies) {
      if (is_cuda_library(dependency)) note_dependencies(dependency);
    }
  }

  /// cuDNN 9 tries the full version in the name first, so a system's file can win over a wheel's `.so.9`.
  std::string open_cudnn_part(std::string_view part, std::string_view version, const std::string& caller) {
    const std::string stem = "libcudnn_" + std::string(part) + ".so.";
    const std::vector<std::string_view> numbers = split(version, '.');
    std::vector<std::string> suffixes{std::string(numbers[0])};
    for (size_t i = 1; i < std::min<size_t>(numbers.size(), 3) && numbers[0] != "8"; ++i) {
      suffixes.insert(suffixes.begin(), suffixes.front() + "." + std::string(numbers[i]));
    }
    for (const std::string& suffix : suffixes) {
      const bool is_last = suffix == suffixes.back();
      if (is_last || !process_.link_map.candidates(stem + suffix, caller).empty()) return open({stem + suffix, caller});
    }
    return {};
  }

  void open_cudnn(std::string shim) {
    Cudnn& cudnn = process_.cudnn;
    cudnn.shim = std::move(shim);
    const std::string version = version_of_library(subject_, cudnn.shim);
    // Before version 8 it was one file.
    if (std::is_lt(compare_dotted(version, "8"))) return;
    const bool has_graph = std::is_gteq(compare_dotted(version, "9"));
    cudnn.base = open_cudnn_part(has_graph ? "graph" : "ops_infer", version, cudnn.shim);
    if (cudnn.base.empty()) return;
    cudnn.kernels = has_graph ? open_cudnn_part("ops", version, cudnn.shim) : cudnn.base;
    open_cudnn_part(has_graph ? "cnn" : "cnn_infer", version, cudnn.shim);
  }

  const Subject& subject_;
  GpuProcess process_;
};

}  // namespace

GpuProcess use_gpu(const Subject& subject, const Framework& framework, LinkMap imported) {
  return Rehearsal(subject, std::move(imported)).run(framework);
}

std::string version_of_library(const Subject& subject, std::string_view path) {
  const Library* library = subject.libraries.libraries().at(path).library;
  std::string version;
  if (library != nullptr && base_name(path).starts_with("libcudnn_")) version = exported_cudnn_version(*library);
  if (base_name(path).starts_with("libnccl")) version = number_in_library(subject, path, "NCCL version ");
  if (!version.empty()) return version;
  version = number_after(base_name(subject.tree.real_path(path)), ".so.");
  if (std::ranges::count(version, '.') >= 2) return version;
  // Asking the environment for the owner searches every list of files, which is needed only if two wheels claim it.
  std::vector<const Distribution*> wheels;
  for (const auto& wheel : subject.environment.distributions) {
    if (wheel->name.starts_with("nvidia-") && wheel->find_file(path) != nullptr) wheels.push_back(wheel.get());
  }
  const Distribution* owner = wheels.size() > 1 ? owner_of(subject.environment, path) : nullptr;
  if (wheels.size() == 1) owner = wheels.front();
  return owner != nullptr ? owner->version : version;
}

}  // namespace kilter
