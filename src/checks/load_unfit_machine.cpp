#include <fmt/core.h>

#include <array>

#include "checks/library_table.h"
#include "checks/load_case.h"
#include "checks/variable_advice.h"
#include "environment/advice.h"
#include "files/path.h"
#include "loader/described_machine.h"
#include "machine/hardware.h"
#include "support/text.h"

namespace kilter {
namespace {

/// One finding for a package, however many of its files are unfit. It names the package that loads them too.
Finding begin_unfit(const LoadCase& load, Code code, std::string title) {
  Finding finding = load.begin(code, std::move(title));
  finding.cause = load.asker_label();
  add_packages(finding, {load.owner(load.failure.requesters.front())});
  return finding;
}

Finding old_system(const LoadCase& load) {
  const Machine& machine = load.subject.machine;
  const std::string& version = load.failure.needed;
  const std::string system = machine.os.empty() ? "the described system" : machine.os;
  Finding finding = begin_unfit(load, Code::symbol_version,
                                fmt::format("{} needs a newer {} than {} has: {}", load.asker_label(),
                                            plain_name(load.failure.culprit), system, version));
  if (finding.need) finding.need->within = load.failure.culprit;
  finding.evidence.push_back({fmt::format("its {} has", load.failure.culprit),
                              fmt::format("up to {}_{}", before(version, '_'), newest_described(machine, version))});
  finding.advice.push_back(
      {fmt::format("Use a newer system or container, or a release of {} that was built for an older one.",
                   load.asker_name()),
       {}});
  return finding;
}

Finding executable_stack(const LoadCase& load) {
  const Machine& machine = load.subject.machine;
  Finding finding =
      begin_unfit(load, Code::executable_stack,
                  fmt::format("{} does not load on a system as new as glibc {}: it asks for an executable stack",
                              load.asker_label(), machine.glibc_version));
  finding.need.reset();
  if (load.asker_owner != nullptr) {
    finding.advice.push_back(
        {{}, install_command(load.subject.environment, std::array{load.asker_owner->name}, InstallMode::upgrade)});
  }
  finding.advice.push_back({"Few libraries really need one, so the flag can usually be cleared:",
                            "patchelf --clear-execstack " + shell_quote(load.asker)});
  if (std::is_gteq(compare_dotted(machine.glibc_version, "2.42"))) {
    finding.advice.push_back(prepend_advice(machine, "Allow it:", "GLIBC_TUNABLES", "glibc.rtld.execstack=2"));
  }
  return finding;
}

Finding old_cpu(const LoadCase& load) {
  Finding finding = begin_unfit(load, Code::cpu_features,
                                fmt::format("{} was built for {}, and the CPU is {}", load.asker_label(),
                                            load.failure.needed, cpu_name(load.subject.machine)));
  if (finding.need) finding.need->kind = Need::Kind::cpu_feature;
  finding.advice.push_back({"Use a newer CPU, or a build for an older one.", {}});
  return finding;
}

}  // namespace

std::optional<Finding> diagnose_unfit_machine(const LoadCase& load) {
  const LoadFailure& failure = load.failure;
  if (failure.fault == LoadFault::executable_stack) return executable_stack(load);
  if (failure.fault == LoadFault::cpu_level) return old_cpu(load);
  if (failure.fault == LoadFault::missing_version && !failure.culprit.starts_with('/')) return old_system(load);
  return std::nullopt;
}

}  // namespace kilter
