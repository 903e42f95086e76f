#include "checks/accelerators/gpu_code.h"

#include <fmt/core.h>

#include <algorithm>

#include "checks/accelerators/framework.h"
#include "loader/library.h"
#include "machine/hardware.h"
#include "support/text.h"

namespace kilter {
namespace {

/// Best first.
enum class Fit : uint8_t { runs, needs_newer_driver, no_image };

/// A driver that is unknown, or newer than the table, is given the benefit of the doubt.
bool driver_compiles(const Machine& machine, int ptx_version) {
  const std::string& driver = machine.effective_driver();
  const std::string_view newest = before(cuda_releases().back().paired_driver, '.');
  if (driver.empty() || std::is_gt(compare_dotted(before(driver, '.'), newest))) return true;
  const CudaRelease* supported = cuda_of_driver(driver);
  return supported != nullptr && supported->ptx_version >= ptx_version;
}

struct Choice {
  Fit fit = Fit::no_image;
  const KernelImage* image = nullptr;
};

Choice choose_image(const Machine& machine, std::span<const KernelSet> sets, int capability) {
  Choice best;
  for (const KernelSet& set : sets) {
    for (const KernelImage& image : set.images) {
      if (!image.runs_on(capability)) continue;
      if (image.kind == KernelImage::Kind::cubin || driver_compiles(machine, image.ptx_version))
        return {Fit::runs, &image};
      best = {Fit::needs_newer_driver, &image};
    }
  }
  return best;
}

Evidence driver_evidence(const Machine& machine) {
  const CudaRelease* supported = cuda_of_driver(machine.effective_driver());
  const std::string reach = supported != nullptr ? fmt::format(", which came with CUDA {}", supported->version) : "";
  return {"the driver is", machine.effective_driver() + reach};
}

Finding needs_newer_compiler(const Machine& machine, const std::string& label, const Gpu& gpu, int ptx_version) {
  const auto releases = cuda_releases();
  const auto first =
      std::ranges::find_if(releases, [&](const CudaRelease& one) { return one.ptx_version >= ptx_version; });
  const std::string wanted = first != releases.end() ? fmt::format("{} or later", first->paired_driver) : "the newest";
  return {.code = Code::driver_too_old,
          .title = fmt::format("{} needs a newer driver on {}, for which it has only uncompiled kernels (PTX)", label,
                               gpu_label(gpu)),
          .evidence = {{"the PTX is", fmt::format("of version {}.{}", ptx_version / 10, ptx_version % 10)},
                       driver_evidence(machine)},
          .advice = {{fmt::format("Upgrade the driver to {}, or use a build with kernels for {}.", wanted,
                                  sm_name(gpu.capability))}},
          .need = Need{.kind = Need::Kind::driver, .what = machine.effective_driver()}};
}

Finding no_image(const std::string& label, const Gpu& gpu, const KernelSet& set) {
  const bool is_too_old =
      std::ranges::all_of(set.images, [&](const auto& one) { return one.architecture > gpu.capability; });
  const std::string sm = sm_name(gpu.capability);
  return {
      .code = Code::gpu_arch,
      .title = fmt::format("{} has no kernels for {}", label, gpu_label(gpu)),
      .advice = {{is_too_old ? fmt::format("Use a build that still has {}: an older one, or one for an older CUDA.", sm)
                             : fmt::format("Use a build that has {}: a newer one, or one for a newer CUDA.", sm)}},
      .need = Need{.kind = Need::Kind::gpu_arch, .what = sm}};
}

}  // namespace

void Judgement::add(std::optional<Finding> finding) {
  if (finding) findings.push_back(std::move(*finding));
}

bool Judgement::has_error() const { return std::ranges::count(findings, Severity::error, &Finding::severity) != 0; }

const ElfFile* library_at(const Subject& subject, std::string_view path) {
  const Library* library = path.starts_with('/') ? subject.libraries.libraries().at(path).library : nullptr;
  return library != nullptr ? &library->file() : nullptr;
}

bool has_gpu_code(const Subject& subject, std::string_view path) {
  const ElfFile* file = library_at(subject, path);
  return file != nullptr && !file->section(".nv_fatbin").empty();
}

std::vector<KernelSet> kernels_of(const Subject& subject, std::string_view path) {
  const ElfFile* file = library_at(subject, path);
  return file != nullptr ? kernel_sets(*file) : std::vector<KernelSet>();
}

std::vector<std::string> needed_by(const Subject& subject, std::string_view path) {
  const ElfFile* file = library_at(subject, path);
  if (file == nullptr) return {};
  return {file->dynamic().needed.begin(), file->dynamic().needed.end()};
}

std::string number_in_library(const Subject& subject, std::string_view path, std::string_view marker) {
  const ElfFile* file = library_at(subject, path);
  if (file == nullptr) return {};
  for (const std::string_view data : file->constant_data()) {
    for (size_t at = find_bytes(data, marker); at != std::string_view::npos; at = find_bytes(data, marker, at + 1)) {
      if (std::string number = number_after(string_at(data, at), marker); !number.empty()) return number;
    }
  }
  return {};
}

std::string cuda_of_library(const Subject& subject, std::string_view path) {
  for (const std::string& name : needed_by(subject, path)) {
    if (name.starts_with("libcudart") || name.starts_with("libcublas")) {
      return std::string(before(number_after(name, ".so."), '.'));
    }
  }
  // The runtime is often linked statically. Each major version of CUDA has its own major version of PTX.
  for (const KernelSet& set : kernels_of(subject, path)) {
    const int ptx_major = set.images.back().ptx_version / 10;
    for (const CudaRelease& release : cuda_releases()) {
      if (release.ptx_version / 10 == ptx_major) return std::to_string(release.major);
    }
  }
  // A cubin that is not compressed has the banner of its compiler.
  constexpr size_t first_cubins = 16'384;
  const ElfFile* file = library_at(subject, path);
  const std::string_view code = file != nullptr ? file->section(".nv_fatbin").substr(0, first_cubins) : "";
  return std::string(before(number_after(code, "Cuda compilation tools, release "), '.'));
}

std::string describe_images(const KernelSet& set) {
  std::vector<std::string> cubins;
  std::vector<std::string> ptx;
  for (const KernelImage& image : set.images)
    (image.kind == KernelImage::Kind::ptx ? ptx : cubins).push_back(image.name());
  if (cubins.empty()) return "only PTX, for " + join(ptx, " ");
  return join(cubins, " ") + (ptx.empty() ? ", and no PTX" : ", and PTX for " + join(ptx, " "));
}

std::optional<bool> driver_runs(const Machine& machine, std::string_view cuda) {
  const CudaRelease* release = find_cuda_release(cuda);
  const std::string& driver = machine.effective_driver();
  if (release == nullptr || driver.empty()) return std::nullopt;
  // A branch alone stands for its newest driver.
  const std::string_view oldest = contains(driver, ".") ? release->oldest_driver : before(release->oldest_driver, '.');
  return std::is_gteq(compare_dotted(driver, oldest));
}

std::optional<Finding> judge_driver(const Machine& machine, const std::string& label, std::string_view cuda) {
  if (driver_runs(machine, cuda) != false) return std::nullopt;
  const CudaRelease& release = *find_cuda_release(cuda);
  const CudaRelease* supported = cuda_of_driver(machine.effective_driver());
  Finding finding{.code = Code::driver_too_old,
                  .title = fmt::format("{} was built for CUDA {}, which driver {} cannot run", label, cuda,
                                       machine.effective_driver()),
                  .evidence = {{fmt::format("CUDA {} needs", release.major),
                                fmt::format("driver {} or later", release.oldest_driver)},
                               driver_evidence(machine)},
                  .need = Need{.kind = Need::Kind::driver, .what = machine.effective_driver()}};
  const bool has_older = supported != nullptr && supported->major < release.major;
  finding.advice.push_back({has_older ? fmt::format("Use a build for CUDA {}, or upgrade the driver.", supported->major)
                                      : "Upgrade the driver."});
  return finding;
}

std::optional<Finding> judge_kernels(const Machine& machine, const std::string& label, std::string_view path,
                                     std::span<const KernelSet> sets) {
  std::optional<Finding> finding;
  bool has_usable_gpu = false;
  for (const Gpu& gpu : machine.gpus) {
    const bool is_known = gpu.capability != 0 && !sets.empty();
    const Choice choice = is_known ? choose_image(machine, sets, gpu.capability) : Choice{Fit::runs};
    has_usable_gpu |= choice.fit == Fit::runs;
    if (choice.fit == Fit::runs || finding) continue;
    finding = choice.image != nullptr ? needs_newer_compiler(machine, label, gpu, choice.image->ptx_version)
                                      : no_image(label, gpu, sets.front());
  }
  if (!finding) return std::nullopt;
  finding->chain.push_back({std::string(path), 0, "has " + describe_images(sets.front())});
  finding->cause = label;
  if (has_usable_gpu) {
    finding->severity = Severity::warning;
    finding->advice.push_back({"Keep to the other GPUs, with CUDA_VISIBLE_DEVICES."});
  }
  return finding;
}

}  // namespace kilter
