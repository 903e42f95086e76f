#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "checks/library_table.h"
#include "checks/load_case.h"
#include "checks/variable_advice.h"
#include "environment/advice.h"
#include "files/path.h"
#include "support/text.h"

namespace kilter {
namespace {

/// "libcudart.so" for "libcudart.so.13".
std::string_view unversioned(std::string_view soname) {
  const size_t found = soname.find(".so.");
  return found == std::string_view::npos ? soname : soname.substr(0, found + 3);
}

std::string_view wheel_name(std::string_view requirement) { return before(requirement, '='); }

Finding unreachable(const LoadCase& load, const std::string& path) {
  Finding finding = load.begin(
      Code::missing_library,
      fmt::format("{} cannot find the library {}, though it is installed", load.asker_label(), load.needed_text()));
  load.name_provider(finding, path);
  finding.cause = parent_path(path);
  finding.evidence.push_back({"it is at", path});
  // A library in an ordinary package, such as torch's, is meant to have been loaded by that package's import.
  const Distribution* owner = load.owner(path);
  if (owner != nullptr && owner != load.asker_owner) {
    const std::string package(before(load.short_path(path), '/'));
    const std::string start = join_path(owner->site, package) + "/__init__.py";
    if (!package.empty() && load.subject.tree.stat(start).size > 0) {
      finding.advice.push_back({fmt::format("Import {} first, which may load it.", package), {}});
    }
  }
  finding.advice.push_back(search_advice(load.subject.machine, parent_path(path)));
  return finding;
}

/// Folders that hold libraries and that the loader knows of only if someone has told it.
std::optional<std::string> find_in_usual_folders(const LoadCase& load) {
  const PythonInstallation& python = load.subject.environment.python;
  const std::string cuda(load.subject.machine.variable("CUDA_HOME").value_or("/usr/local/cuda"));
  for (const std::string& folder : {python.prefix + "/lib", python.base_prefix + "/lib", cuda + "/lib64",
                                    std::string("/opt/rocm/lib"), std::string("/usr/local/lib")}) {
    std::string path = join_path(folder, load.failure.needed);
    if (path != load.failure.culprit && path.starts_with('/') && load.symbols(path) != nullptr) return path;
  }
  return std::nullopt;
}

/// The wheel that the asker declares, or else the one for the same CUDA as the other wheels here.
std::string choose_wheel(const LoadCase& load, const KnownLibrary& known) {
  for (const std::string_view wheel : known.wheels) {
    if (const Requirement* declared = load.declared(wheel_name(wheel))) return declared->text();
  }
  const Environment& environment = load.subject.environment;
  const bool has_cuda_13 = environment.find_distribution("nvidia-cuda-runtime") != nullptr;
  for (const std::string_view wheel : known.wheels) {
    const std::string suffix(after_last(wheel_name(wheel), '-'));
    const bool is_for_13 = suffix == "cu13" || !suffix.starts_with("cu1");
    if (is_for_13 ? has_cuda_13 : environment.find_distribution("nvidia-cuda-runtime-" + suffix) != nullptr) {
      return std::string(wheel);
    }
  }
  return std::string(known.wheels.front());
}

/// The distribution that brought `path` into the process, other than the one that holds it.
const Distribution* user_of(const LoadCase& load, std::string_view path) {
  const auto loaded = load.process.find(path);
  const Distribution* user = loaded ? load.owner(loaded->requester) : nullptr;
  return user != load.asker_owner ? user : nullptr;
}

/// The asker is for one CUDA, and the environment has the same library of another.
std::optional<Finding> find_other_cuda(const LoadCase& load, const KnownLibrary& known,
                                       const std::vector<ListedCopy>& copies) {
  const auto build_of = [](const ListedCopy& copy) { return look_up_library(base_name(copy.path)).build; };
  const auto other = std::ranges::find_if(
      copies, [&](const ListedCopy& copy) { return !build_of(copy).empty() && build_of(copy) != known.build; });
  if (other == copies.end()) return std::nullopt;
  const Distribution* user = user_of(load, other->path);
  Finding finding = load.begin(Code::build_mismatch,
                               fmt::format("{} was built for {}, and {} for {}", load.asker_label(), known.build,
                                           user != nullptr ? user->label() : "this environment", build_of(*other)));
  add_packages(finding, {user, other->owner});
  finding.cause = fmt::format("{} needs {}", load.asker_label(), known.build);
  finding.evidence.push_back({other->owner->label() + " has", std::string(base_name(other->path))});
  const std::string asker = load.asker_name();
  finding.advice.push_back({fmt::format("Install a build of {} for {}.", asker, build_of(*other)), {}});
  if (user != nullptr && load.asker_owner != nullptr) {
    finding.advice.push_back(
        {"Move both to their newest builds:",
         install_command(load.subject.environment, std::array{asker, user->name}, InstallMode::upgrade)});
  }
  return finding;
}

/// The wheel that should have the library is installed in a variant without it, as a CPU build of torch is.
std::optional<Finding> find_other_variant(const LoadCase& load, const KnownLibrary& known) {
  const Distribution* provider = load.subject.environment.find_distribution(wheel_name(known.wheels.front()));
  if (provider == nullptr) return std::nullopt;
  Finding finding = load.begin(Code::build_mismatch, fmt::format("{} was built for {}, and {} was not",
                                                                 load.asker_label(), known.build, provider->label()));
  add_packages(finding, {provider});
  if (finding.need) finding.need->provider = provider->name;
  finding.cause = fmt::format("{} needs {}", load.asker_label(), known.build);
  finding.advice.push_back({fmt::format("Install {} and {} from the same index, so that both are builds for {} or "
                                        "neither is.",
                                        load.asker_name(), provider->name, known.build),
                            {}});
  return finding;
}

Finding absent(const LoadCase& load, const KnownLibrary& known, const std::vector<ListedCopy>& other_versions) {
  Finding finding = load.begin(Code::missing_library, fmt::format("{} needs the library {}, which is not installed",
                                                                  load.asker_label(), load.needed_text()));
  if (!other_versions.empty()) {
    const ListedCopy& copy = other_versions.front();
    finding.evidence.push_back({copy.owner->label() + " has", std::string(base_name(copy.path))});
    add_packages(finding, {copy.owner});
  }
  if (!known.wheels.empty()) {
    const std::string wheel = choose_wheel(load, known);
    if (const auto requirement = Requirement::parse(wheel); requirement && finding.need) {
      finding.need->provider = requirement->name;
      if (std::ranges::count(finding.packages, requirement->name) == 0) finding.packages.push_back(requirement->name);
    }
    finding.advice.push_back({{}, install_command(load.subject.environment, std::array{wheel})});
  } else if (known.from_driver) {
    finding.advice.push_back({"It is part of NVIDIA's driver. Install that, or give the container a GPU.", {}});
  } else {
    finding.advice = system_package_advice(load.subject.tree, known);
    // A package that tries a build for each release of FFmpeg lacks one thing.
    if (!finding.advice.empty()) finding.cause = unversioned(load.failure.needed);
  }
  if (finding.advice.empty()) {
    finding.advice.push_back(
        {fmt::format("Install the package that provides {}, or add its folder to LD_LIBRARY_PATH.", load.needed_text()),
         {}});
  }
  return finding;
}

}  // namespace

Finding diagnose_missing_library(const LoadCase& load) {
  const std::string& name = load.failure.needed;
  if (contains(name, "/")) {
    const std::string path = normal_path(join_path(load.subject.machine.working_directory, name));
    if (auto blamed = load.blame(path)) return std::move(*blamed);
    Finding finding = absent(load, look_up_library(base_name(path)), {});
    finding.evidence.push_back({"there is no file", path});
    return finding;
  }

  const std::vector<ListedCopy> copies = load.listed_copies(unversioned(name));
  for (const ListedCopy& copy : copies) {
    if (base_name(copy.path) != name) continue;
    if (load.symbols(copy.path) != nullptr) return unreachable(load, copy.path);
    if (auto blamed = load.blame(copy.path)) return std::move(*blamed);
  }
  if (const auto path = find_in_usual_folders(load)) return unreachable(load, *path);

  const KnownLibrary known = look_up_library(name);
  if (!known.build.empty()) {
    if (auto finding = find_other_cuda(load, known, copies)) return std::move(*finding);
    if (auto finding = find_other_variant(load, known)) return std::move(*finding);
  }
  Finding finding = absent(load, known, copies);
  // The file that was overwritten may not have needed the library, as with OpenCV's headless wheel.
  std::optional<Finding> blamed = load.blame(load.asker);
  if (!blamed) return finding;
  blamed->advice.insert(blamed->advice.end(), finding.advice.begin(), finding.advice.end());
  return std::move(*blamed);
}

}  // namespace kilter
