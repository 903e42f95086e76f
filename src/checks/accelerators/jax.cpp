#include "checks/accelerators/jax.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "checks/accelerators/framework.h"
#include "checks/accelerators/gpu_code.h"
#include "checks/ownership.h"
#include "environment/advice.h"
#include "files/path.h"
#include "support/embedded.h"
#include "support/text.h"

// JAX's CUDA support is two wheels beside jaxlib: jax-cudaNN-pjrt has the compiler, in jax_plugins/xla_cudaNN, and
// jax-cudaNN-plugin the kernels. Until 0.4.29 a build of jaxlib could hold both.

namespace kilter {
namespace {

using Weight = FirstUse::Weight;

struct Plugin {
  std::string major;
  std::string folder;
};

/// The newest that the driver can run, or else the oldest.
std::optional<Plugin> choose_plugin(const Subject& subject, Framework& framework) {
  const std::string folder = find_in_search_path(subject, "jax_plugins");
  const Directory* listing = folder.empty() ? nullptr : subject.tree.list(folder);
  if (listing == nullptr) return std::nullopt;
  if (!listing->starting_with("xla_rocm").empty()) framework.variant = Variant::rocm;
  std::optional<Plugin> chosen;
  for (const DirectoryEntry& entry : listing->starting_with("xla_cuda")) {
    Plugin plugin{number_after(entry.name, "xla_cuda"), join_path(folder, entry.name)};
    if (subject.tree.kind(plugin.folder + "/xla_cuda_plugin.so") != FileKind::file) continue;
    if (!chosen || driver_runs(subject.machine, plugin.major) != false) chosen = std::move(plugin);
  }
  return chosen;
}

/// The plugin's source has a line such as `_load("cublas", ["libcublas.so.12", "libcublasLt.so.12"])` for each wheel.
void add_preloads(const Subject& subject, std::string_view source, Framework& framework) {
  for (const std::string_view line : split(source, '\n')) {
    if (!trim(line).starts_with("_load(\"")) continue;
    const std::vector<std::string_view> pieces = split(line, '"');
    const std::string folder = find_in_search_path(subject, "nvidia/" + std::string(pieces[1]));
    for (size_t i = 3; i < pieces.size() && !folder.empty(); i += 2) {
      framework.first_use.push_back({folder + "/lib/" + std::string(pieces[i]), {}, Weight::preload});
    }
  }
}

void add_first_use(const Subject& subject, const Plugin& plugin, Framework& framework) {
  const std::string source = subject.tree.read(plugin.folder + "/__init__.py").value_or("");
  add_preloads(subject, source, framework);
  framework.first_use.push_back({framework.kernels, {}});
  // This module asks each library for its version, and so has all of them on its search path.
  std::string caller = find_in_search_path(subject, fmt::format("jax_cuda{}_plugin/_versions.so", plugin.major));
  const bool checks_versions = !caller.empty() && contains(source, "_check_cuda_versions") &&
                               subject.machine.variable("JAX_SKIP_CUDA_CONSTRAINTS_CHECK").value_or("").empty();
  if (caller.empty()) caller = framework.kernels;
  framework.first_use.push_back({caller, {}, Weight::preload});
  for (const auto& row : table_rows(embedded_file("hardware/jax_libraries.tsv"))) {
    if (row.at(0) != plugin.major) continue;
    const bool is_essential = row.at(2) == "always" || (row.at(2) == "checked" && checks_versions);
    framework.first_use.push_back({std::string(row.at(1)), caller, is_essential ? Weight::essential : Weight::feature});
  }
  if (!framework.oldest_cudnn.empty()) {
    framework.first_use.push_back({"libcudnn.so." + std::string(before(framework.oldest_cudnn, '.')), caller});
  }
}

bool are_one_release(const Distribution& one, const Distribution& other) {
  const std::optional<Version> left = Version::parse(one.version);
  const std::optional<Version> right = Version::parse(other.version);
  return !left || !right || left->base_version() == right->base_version();
}

/// `wanted` should have the version of `asker`.
Finding mismatch(const Subject& subject, std::string title, const Distribution& asker, const std::string& wanted) {
  const std::string requirement = wanted + "==" + std::string(before(asker.version, '+'));
  return {.code = Code::plugin_mismatch,
          .title = std::move(title),
          .evidence = {{asker.name + " needs", requirement}},
          .advice = {{{}, install_command(subject.environment, std::array{requirement})}},
          .need = Need{Need::Kind::version, requirement, {}, asker.name, wanted}};
}

std::optional<Finding> check_plugin(const Subject& subject, const Distribution& jaxlib, const Distribution& plugin) {
  const std::string runtime_name = replace_all(plugin.name, "-plugin", "-pjrt");
  const Distribution* runtime = subject.environment.find_distribution(runtime_name);
  // Releases that have this file drop a plugin's kernels, with a warning, unless its version equals theirs.
  const bool is_strict = subject.tree.kind(join_path(jaxlib.site, "jaxlib/plugin_support.py")) == FileKind::file;
  Finding finding;
  if (!are_one_release(jaxlib, plugin)) {
    const char* fate = is_strict ? "will not use" : "was not made for";
    finding = mismatch(subject, fmt::format("{} {} the GPU kernels of {}", jaxlib.label(), fate, plugin.label()),
                       jaxlib, plugin.name);
    if (!is_strict) finding.severity = Severity::warning;
  } else if (runtime == nullptr && !plugin.is_from_conda()) {
    finding = mismatch(subject, fmt::format("{} is of no use without {}", plugin.label(), runtime_name), plugin,
                       runtime_name);
  } else if (runtime != nullptr && !are_one_release(plugin, *runtime)) {
    finding = mismatch(subject, fmt::format("{} was not made for {}", plugin.label(), runtime->label()), plugin,
                       runtime_name);
    finding.severity = Severity::warning;
  } else {
    return std::nullopt;
  }
  finding.cause = plugin.name;
  add_packages(finding, {&plugin, &jaxlib, runtime});
  return finding;
}

}  // namespace

void describe_jax(const Subject& subject, Framework& framework) {
  const Environment& environment = subject.environment;
  const Distribution* jax = framework.distribution;
  const Distribution* jaxlib = environment.find_distribution("jaxlib");
  framework.is_major = true;
  const bool offers_13 = std::ranges::count(jax->requirements(), "jax-cuda13-plugin", &Requirement::name) != 0;
  const bool needs_13 = offers_13 && environment.find_distribution("nvidia-cudnn-cu13") != nullptr;
  framework.gpu_requirement = fmt::format("jax[cuda{}]=={}", needs_13 ? 13 : 12, jax->version);
  if (jaxlib != nullptr) framework.distribution = jaxlib;

  const std::optional<Plugin> plugin = choose_plugin(subject, framework);
  if (!plugin) {
    framework.companions = {jax};
    framework.kernels = find_in_search_path(subject, "jaxlib/cuda/_prng.so");
    if (has_gpu_code(subject, framework.kernels)) {
      framework.variant = Variant::cuda;
      framework.toolkit = cuda_of_library(subject, framework.kernels);
    }
    return;
  }
  framework.variant = Variant::cuda;
  framework.toolkit = plugin->major;
  framework.kernels = plugin->folder + "/xla_cuda_plugin.so";
  framework.gpu_requirement = fmt::format("jax[cuda{}]=={}", plugin->major, jax->version);
  framework.companions = {jaxlib, environment.find_distribution(fmt::format("jax-cuda{}-pjrt", plugin->major))};
  if (const Distribution* kernels = environment.find_distribution(fmt::format("jax-cuda{}-plugin", plugin->major))) {
    framework.distribution = kernels;
    framework.oldest_cudnn = declared_cudnn(*kernels);
  }
  add_first_use(subject, *plugin, framework);
}

std::vector<Finding> check_jax_plugins(const Subject& subject) {
  const Distribution* jaxlib = subject.environment.find_distribution("jaxlib");
  std::vector<Finding> findings;
  for (const auto& plugin : subject.environment.distributions) {
    if (jaxlib == nullptr || !plugin->name.starts_with("jax-cuda") || !plugin->name.ends_with("-plugin")) continue;
    if (subject.environment.find_distribution(plugin->name) != plugin.get()) continue;
    if (auto finding = check_plugin(subject, *jaxlib, *plugin)) findings.push_back(std::move(*finding));
  }
  return findings;
}

}  // namespace kilter
