#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "checks/accelerators/first_use.h"
#include "checks/file_blame.h"
#include "checks/file_findings.h"
#include "checks/load_case.h"
#include "checks/load_failure.h"
#include "checks/ownership.h"
#include "checks/requirements.h"
#include "checks/variable_advice.h"
#include "environment/advice.h"
#include "files/path.h"
#include "machine/hardware.h"
#include "support/text.h"

namespace kilter {
namespace {

using Weight = FirstUse::Weight;

void name_framework(Finding& finding, const Framework& framework) {
  constexpr size_t most_packages = 6;
  std::vector<std::string> packages = framework.begin(finding.code, {}).packages;
  for (std::string& name : finding.packages) {
    if (packages.size() < most_packages && std::ranges::count(packages, name) == 0) packages.push_back(std::move(name));
  }
  finding.packages = std::move(packages);
}

/// The folder that the finding would put on LD_LIBRARY_PATH. Empty if that is not its advice.
std::string_view folder_to_add(const Finding& finding) {
  if (finding.code != Code::missing_library || finding.advice.empty()) return {};
  const auto& variables = finding.advice.back().variables;
  return variables.empty() ? std::string_view() : before(variables.front().second, ':');
}

Finding diagnose(const Subject& subject, const Framework& framework, LoadFailure failure) {
  // Native code asks here, where an import's failure would have a line of Python.
  if (failure.requesters.empty() && !failure.caller.empty()) failure.requesters = {failure.caller};
  Finding finding = diagnose_load_failure(subject, failure);
  if (!finding.chain.empty() && failure.requesters.front() == failure.caller)
    finding.chain.back().text = "loads a library when it is needed";
  name_framework(finding, framework);
  return finding;
}

/// The loader stops at the first library that it misses, and the user wants every folder at once.
void add_folders_of(const Subject& subject, const LoadFailure& failure, std::vector<std::string>& folders) {
  if (failure.fault != LoadFault::not_found || failure.requesters.empty()) return;
  for (const std::string& name : needed_by(subject, failure.requesters.front())) {
    if (failure.process->find(name) || !failure.process->candidates(name, failure.requesters.front()).empty()) continue;
    for (const ListedCopy& copy : LoadCase(subject, failure).listed_copies(name)) {
      if (base_name(copy.path) == name) folders.emplace_back(parent_path(copy.path));
    }
  }
}

/// One finding for all, since they mostly have one cause.
std::optional<Finding> judge_failures(const Subject& subject, const Framework& framework, const GpuProcess& process,
                                      Weight weight) {
  std::optional<Finding> first;
  std::vector<std::string> others;
  std::vector<std::string> folders;
  for (const GpuProcess::Failure& failure : process.failures) {
    if (failure.weight != weight) continue;
    Finding finding = diagnose(subject, framework, failure.load);
    if (!folder_to_add(finding).empty()) folders.emplace_back(folder_to_add(finding));
    add_folders_of(subject, failure.load, folders);
    if (first) others.push_back(failure.load.needed);
    if (!first) first = std::move(finding);
  }
  if (!first) return std::nullopt;
  if (!others.empty()) first->evidence.push_back({"it also lacks", join(others, ", ")});
  if (!folder_to_add(*first).empty()) {
    std::ranges::sort(folders);
    folders.erase(std::ranges::unique(folders).begin(), folders.end());
    first->advice = {search_advice(subject.machine, join(folders, ":"))};
  } else if (first->code == Code::missing_library && !others.empty() && !framework.gpu_requirement.empty()) {
    first->advice = {{{}, install_command(subject.environment, std::array{framework.gpu_requirement})}};
  }
  const bool is_essential = weight == Weight::essential;
  first->evidence.push_back({"this fails", is_essential ? "when the GPU is first used" : "in operations that need it"});
  if (!is_essential) first->severity = Severity::warning;
  return first;
}

bool cudnn_fits(std::string_view version, std::string_view oldest) {
  const std::vector<std::string_view> numbers = split(oldest, '.');
  const std::string minor = fmt::format("{}.{}", numbers[0], numbers.size() > 1 ? numbers[1] : "0");
  return before(version, '.') == numbers[0] && std::is_gteq(compare_dotted(version, minor));
}

/// The file called like `path` in an installed wheel of cuDNN, if that is another one. Empty otherwise.
std::string other_copy(const Subject& subject, std::string_view path) {
  const std::string_view name = base_name(path);
  const std::string soname = fmt::format("{}.so.{}", before(name, '.'), before(number_after(name, ".so."), '.'));
  const std::string copy = find_in_search_path(subject, "nvidia/cudnn/lib/" + soname);
  return copy.empty() || subject.tree.real_path(copy) == subject.tree.real_path(path) ? "" : copy;
}

Finding shadowed(const Subject& subject, const Framework& framework, const GpuProcess& process, std::string title,
                 const std::string& winner, const std::string& loser) {
  Finding finding = framework.begin(Code::shadowed_library, std::move(title));
  add_packages(finding, {owner_of(subject.environment, loser), owner_of(subject.environment, winner)});
  finding.cause = winner;
  finding.evidence = {{"this copy loads", winner}, {"this would work", loser}};
  const std::optional<LoadedLibrary> loaded = process.link_map.find(winner);
  finding.advice.push_back(preference_advice(subject.machine, loaded ? loaded->file : Candidate(), loser));
  return finding;
}

Finding too_old(const Subject& subject, const Framework& framework, std::string title, const std::string& path,
                const std::string& requirement) {
  Finding finding = framework.begin(Code::cuda_library_too_old, std::move(title));
  const Distribution* owner = owner_of(subject.environment, path);
  add_packages(finding, {owner});
  finding.cause = fmt::format("{} {}", framework.module, path);
  finding.evidence.push_back({"this copy loads", path});
  finding.advice.push_back({{}, install_command(subject.environment, std::array{requirement})});
  const Result<Requirement> parsed = Requirement::parse(requirement);
  finding.need = Need{Need::Kind::version, requirement, {}, framework.distribution->name, parsed ? parsed->name : ""};
  return finding;
}

std::optional<Finding> judge_cudnn_version(const Subject& subject, const Framework& framework,
                                           const GpuProcess& process) {
  const std::string& path = process.cudnn.base;
  const std::string& oldest = framework.oldest_cudnn;
  if (path.empty() || oldest.empty()) return std::nullopt;
  const std::string version = version_of_library(subject, path);
  if (!contains(version, ".") || cudnn_fits(version, oldest)) return std::nullopt;
  std::string title = fmt::format("{} needs cuDNN {} or later, and gets {}", framework.label(), oldest, version);
  if (const std::string copy = other_copy(subject, path);
      !copy.empty() && cudnn_fits(version_of_library(subject, copy), oldest)) {
    return shadowed(subject, framework, process, std::move(title), path, copy);
  }
  if (std::optional<Finding> blamed = blame_file(subject, path)) {
    blamed->evidence.push_back({"as a result", title});
    name_framework(*blamed, framework);
    return blamed;
  }
  const std::string wheel = fmt::format("nvidia-cudnn-cu{}", before(framework.toolkit, '.'));
  const std::optional<Requirement> declared = declared_requirement(subject, *framework.distribution, wheel);
  return too_old(subject, framework, std::move(title), path,
                 declared ? declared->text() : fmt::format("{}>={},=={}.*", wheel, oldest, before(oldest, '.')));
}

/// Each part refuses to work with one of another version.
std::optional<Finding> judge_cudnn_parts(const Subject& subject, const Framework& framework,
                                         const GpuProcess& process) {
  const Cudnn& cudnn = process.cudnn;
  if (cudnn.kernels.empty()) return std::nullopt;
  const std::string base = version_of_library(subject, cudnn.base);
  const std::string kernels = version_of_library(subject, cudnn.kernels);
  if (base == kernels || !contains(base, ".") || !contains(kernels, ".")) return std::nullopt;
  std::string title =
      fmt::format("{} gets parts of two versions of cuDNN, {} and {}", framework.label(), base, kernels);
  for (const auto& [part, version] : {std::pair{cudnn.base, kernels}, std::pair{cudnn.kernels, base}}) {
    const std::string copy = other_copy(subject, part);
    if (!copy.empty() && version_of_library(subject, copy) == version) {
      return shadowed(subject, framework, process, std::move(title), part, copy);
    }
  }
  Finding finding = framework.begin(Code::build_mismatch, std::move(title));
  add_packages(finding, {owner_of(subject.environment, cudnn.base), owner_of(subject.environment, cudnn.kernels)});
  finding.evidence = {{base, cudnn.base}, {kernels, cudnn.kernels}};
  finding.advice.push_back({"Remove one of the two, or install cuDNN again."});
  return finding;
}

/// Nothing else tests what an extra declares of a wheel that something else installed.
void judge_declared_floors(const Subject& subject, const Framework& framework, const GpuProcess& process,
                           Judgement& judgement) {
  for (const Requirement& declared : framework.distribution->requirements()) {
    if (!declared.name.starts_with("nvidia-") || declared.name.starts_with("nvidia-cudnn")) continue;
    const Distribution* wheel = subject.environment.find_distribution(declared.name);
    const std::optional<Version> version = wheel != nullptr ? Version::parse(wheel->version) : std::nullopt;
    const auto is_unmet_floor = [&](const Specifier& clause) {
      return version && clause.op == Specifier::Operator::greater_equal && !clause.contains(*version);
    };
    if (std::ranges::none_of(declared.specifiers.clauses, is_unmet_floor)) continue;
    const auto used = std::ranges::find_if(process.libraries,
                                           [&](const std::string& path) { return wheel->find_file(path) != nullptr; });
    if (used == process.libraries.end()) continue;
    Finding finding =
        too_old(subject, framework, fmt::format("{} is older than {} asks for", wheel->label(), framework.label()),
                *used, declared.text());
    finding.severity = Severity::warning;
    judgement.add(std::move(finding));
  }
}

/// "12" for nvidia-nccl-cu12. Empty for any other kind of name.
std::string cuda_in_name(const Distribution& distribution) {
  const std::string_view suffix = after_last(distribution.name, '-');
  return distribution.name.starts_with("nvidia-") && suffix.starts_with("cu1") ? std::string(suffix.substr(2)) : "";
}

std::optional<Finding> find_lost_twin(const Subject& subject, const Distribution& winner, const LinkMap* loaded) {
  for (const RecordedFile& file : winner.files()) {
    if (!contains(file.path, ".so.")) continue;
    const std::string path = winner.path_of(file);
    if (loaded != nullptr && !loaded->find(path)) continue;
    const std::vector<Claim> claims = subject.environment.claims(path);
    if (claims.size() < 2 || claims[0].owner != &winner || !contents_differ(*claims[0].file, *claims[1].file)) continue;
    if (driver_runs(subject.machine, cuda_in_name(*claims[1].owner)) != true) continue;
    Finding finding = overwritten_finding(subject, winner, *claims[1].owner, std::array{path});
    finding.evidence.push_back(
        {"the copy on disk", fmt::format("is for CUDA {}, which driver {} cannot run", cuda_in_name(winner),
                                         subject.machine.effective_driver())});
    return finding;
  }
  return std::nullopt;
}

}  // namespace

void judge_libraries(const Subject& subject, const Framework& framework, const GpuProcess& process,
                     Judgement& judgement) {
  std::optional<Finding> cudnn = judge_cudnn_version(subject, framework, process);
  if (!cudnn) cudnn = judge_cudnn_parts(subject, framework, process);
  // With the wrong cuDNN, parts of it that do not load are only a symptom.
  std::optional<Finding> cause =
      cudnn ? std::move(cudnn) : judge_failures(subject, framework, process, Weight::essential);
  judgement.add(cause ? std::move(cause) : judge_failures(subject, framework, process, Weight::feature));
  judge_declared_floors(subject, framework, process, judgement);
  if (!process.unknown.empty()) {
    judgement.undecided.push_back(
        fmt::format("{} needs {}, which the environment does not provide and the described system may",
                    framework.label(), join(process.unknown, ", ")));
  }
}

std::vector<Finding> check_overwritten_cuda(const Subject& subject, const LinkMap* loaded) {
  std::vector<Finding> findings;
  for (const auto& distribution : subject.environment.distributions) {
    if (driver_runs(subject.machine, cuda_in_name(*distribution)) != false) continue;
    if (auto finding = find_lost_twin(subject, *distribution, loaded)) findings.push_back(std::move(*finding));
  }
  return findings;
}

}  // namespace kilter
