#include "checks/accelerators/cpu_features.h"

#include <fmt/core.h>

#include <algorithm>

#include "checks/accelerators/gpu_code.h"
#include "checks/ownership.h"
#include "files/path.h"
#include "machine/hardware.h"
#include "support/text.h"

// Instructions in a file prove nothing, since libraries choose among versions of a function at run time. What does is
// a guard: code that tests the CPU for what the compiler was allowed to use, and whose message is in the file.

namespace kilter {
namespace {

using Features = std::vector<std::string_view>;

/// jaxlib/cpu_feature_guard.c compiles in a test, and with it the name, of each feature that the build uses.
Features features_of_jaxlib(const ElfFile& guard) {
  Features features;
  for (const std::string_view data : guard.constant_data()) {
    for (const std::string_view text : split(data, '\0')) {
      if (level_of_feature(text) != 0) features.push_back(text);
    }
  }
  return features;
}

Features features_of_numpy(const ElfFile& core) {
  constexpr std::string_view marker = "NumPy was built with baseline optimizations: \n(";
  for (const std::string_view data : core.constant_data()) {
    const size_t found = find_bytes(data, marker);
    if (found != std::string_view::npos) return split(before(string_at(data, found + marker.size()), ')'), ' ');
  }
  return {};
}

/// The guard's names are mixed with others here. The published wheels have used AVX since 1.6.
Features features_of_tensorflow(const Subject& subject, std::string_view path) {
  const Distribution* owner = owner_of(subject.environment, path);
  const bool is_official = owner != nullptr && !owner->is_from_conda() && !contains(owner->version, "+") &&
                           contains(owner->read_info("WHEEL"), "manylinux");
  return is_official ? Features{"AVX"} : Features();
}

Features guarded_features(const Subject& subject, std::string_view path) {
  const std::string_view name = base_name(path);
  if (name.starts_with("libtensorflow_framework.so")) return features_of_tensorflow(subject, path);
  const ElfFile* file = library_at(subject, path);
  if (file != nullptr && name.starts_with("cpu_feature_guard.")) return features_of_jaxlib(*file);
  if (file != nullptr && name.starts_with("_multiarray_umath.")) return features_of_numpy(*file);
  return {};
}

}  // namespace

std::optional<Finding> check_cpu_features(const Subject& subject, const LinkMap& loaded) {
  const Machine& machine = subject.machine;
  // Nothing that is published needs more than level 3, so most machines pay nothing for this.
  if (machine.cpu_level == 0 || machine.cpu_level >= 3) return std::nullopt;
  for (const std::string_view path : loaded.paths()) {
    std::vector<std::string> missing;
    for (const std::string_view feature : guarded_features(subject, path)) {
      if (lacks_cpu_feature(machine, feature)) missing.emplace_back(feature);
    }
    if (missing.empty()) continue;
    std::ranges::sort(missing);
    const Distribution* owner = owner_of(subject.environment, path);
    const std::string label = owner != nullptr ? owner->label() : std::string(base_name(path));
    Finding finding{
        .code = Code::cpu_features,
        .title = fmt::format("{} needs {}, which the CPU lacks", label, join(missing, ", ")),
        .chain = {{std::string(path), 0, "tests the CPU, and stops the import"}},
        .evidence = {{"the CPU is", cpu_name(machine)}},
        .advice = {{"In a virtual machine, pass the host's CPU through. Otherwise use a build for older CPUs."}},
        .need =
            Need{
                .kind = Need::Kind::cpu_feature, .what = missing.front(), .asker = owner != nullptr ? owner->name : ""},
        .cause = label};
    add_packages(finding, {owner});
    return finding;
  }
  return std::nullopt;
}

}  // namespace kilter
