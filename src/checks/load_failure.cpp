#include "checks/load_failure.h"

#include "checks/load_case.h"
#include "environment/advice.h"
#include "files/path.h"
#include "loader/library.h"

namespace kilter {
namespace {

/// What is wrong with a file that cannot be loaded, to follow its name.
std::string describe_damage(const LoadCase& load) {
  const LibraryFile& file = load.subject.libraries.libraries().at(load.failure.culprit);
  if (load.failure.fault == LoadFault::truncated) return "is cut short";
  if (load.failure.fault == LoadFault::invalid_file) return "is not a library that can be loaded";
  if (file.library != nullptr) return "is built for " + std::string(file.library->file().architecture());
  return file.fault ? "is built for a 32-bit machine" : "cannot be read";
}

Finding diagnose_damaged_file(const LoadCase& load) {
  const std::string& path = load.failure.culprit;
  if (auto blamed = load.blame(path)) return std::move(*blamed);

  Finding finding = load.begin(Code::damaged_file, load.short_path(path) + " " + describe_damage(load));
  load.name_provider(finding, path);
  finding.cause = path;
  finding.evidence.push_back(load.failure.crashes() ? Evidence{"loading it", "kills the process with a bus error"}
                                                    : Evidence{"the loader says", load.failure.message});
  if (const Distribution* owner = load.owner(path)) {
    finding.advice.push_back({{}, reinstall_command(load.subject.environment, *owner)});
  } else {
    finding.advice.push_back({"Replace or remove " + path + ", which no package of this environment installed.", {}});
  }
  return finding;
}

/// A system keeps libraries for other architectures as a matter of course, so only one that was meant to be used
/// counts as damage.
bool passed_over_the_intended_file(const LoadCase& load) {
  const std::string& path = load.failure.culprit;
  return !path.empty() && (base_name(load.failure.needed) != load.failure.needed || load.owner(path) != nullptr);
}

}  // namespace

Finding diagnose_load_failure(const Subject& subject, const LoadFailure& failure) {
  const LoadCase load(subject, failure);
  if (auto finding = diagnose_unfit_machine(load)) return std::move(*finding);
  if (failure.fault == LoadFault::not_found) {
    return passed_over_the_intended_file(load) ? diagnose_damaged_file(load) : diagnose_missing_library(load);
  }
  if (auto finding = diagnose_losing_copy(load)) return std::move(*finding);
  switch (failure.fault) {
    case LoadFault::undefined_symbol: return diagnose_missing_symbol(load);
    case LoadFault::missing_version: return diagnose_missing_version(load);
    default: return diagnose_damaged_file(load);
  }
}

}  // namespace kilter
