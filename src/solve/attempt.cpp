#include "solve/attempt.h"

#include <algorithm>

#include "solve/accelerators.h"
#include "solve/facts/cheap_errors.h"

namespace kilter {
namespace {

constexpr int most_rounds = 60;

/// A lock builds only small source, which lets the check get past its import.
bool is_slow_to_build(const Release& release) {
  constexpr uint64_t small_source = 100'000;
  return release.is_source() &&
         (release.origin != Release::Origin::index || release.size == 0 || release.size > small_source);
}

/// The modules of source that was not built are not there to be found.
bool may_be_in_source(const Finding& finding, const Solution& solution, const Environment& environment) {
  if (finding.code != Code::missing_module || !finding.need) return false;
  const Distribution* asker = environment.find_distribution(finding.need->asker);
  return std::ranges::any_of(solution, [&](const Release& release) {
    if (!release.is_source() || environment.find_distribution(release.name) != nullptr) return false;
    return release.name == finding.need->provider ||
           (asker != nullptr && std::ranges::count(asker->requirements(), release.name, &Requirement::name) != 0);
  });
}

std::vector<std::string> failures_in(const Finding& finding) {
  return finding.affects.empty() ? std::vector{finding.title} : finding.affects;
}

}  // namespace

Attempt::Attempt(Resolver resolver, Goal goal, const Installed& installed, const Inquiry* existing, Workers& workers)
    : resolver_(std::move(resolver)),
      goal_(std::move(goal)),
      installed_(installed),
      existing_(existing),
      workers_(workers),
      chooser_(resolver_, goal_, installed),
      examiner_(goal_, existing) {}

Attempt::~Attempt() = default;

Solution Attempt::everything() const {
  Solution all = chooser_.current();
  for (const Release& release : installed_.releases()) {
    if (find_release(chooser_.current(), release.name) == nullptr && !displaced_.contains(release.name))
      all.push_back(release);
  }
  std::erase_if(all, [&](const Release& one) { return one.is_installed() && repairs_.removed.contains(one.name); });
  std::ranges::sort(all, {}, &Release::name);
  return all;
}

Change Attempt::change() const {
  Change change{.stale = repairs_.stale};
  const Solution all = everything();
  for (const Release& release : all) {
    const Release* incoming = release.is_installed() ? find_release(repairs_.incoming, release.name) : &release;
    if (incoming != nullptr) change.incoming.push_back(*incoming);
  }
  for (const Release& release : installed_.releases()) {
    if (find_release(all, release.name) == nullptr) change.removed.insert(release.name);
  }
  return change;
}

Machine Attempt::machine_to_check_on() const {
  Machine machine = existing_ != nullptr ? existing_->subject.machine : resolver_.machine();
  if (blank_) {
    // A lock is for any shell and any folder.
    std::erase_if(machine.variables,
                  [](const auto& one) { return one.first.starts_with("LD_") || one.first.starts_with("PYTHON"); });
    machine.working_directory = blank_->python.prefix + "/bin";
    machine.described.gpu |= machine.has_gpu();
  }
  machine.described.system |= !system_libraries_.empty();
  return machine;
}

bool Attempt::is_settled(const Finding& finding) const {
  return std::ranges::any_of(
      left_, [&](const Finding& old) { return old.code == finding.code && old.title == finding.title; });
}

Result<bool> Attempt::repeat(FunctionRef<Result<bool>()> round) {
  for (int count = 0; count < most_rounds; ++count) {
    Result<bool> is_clean = round();
    if (is_clean != false || obstacle_) return is_clean;
  }
  return fail("no solution was reached in " + std::to_string(most_rounds) +
              " rounds; pin the packages that matter most");
}

Result<bool> Attempt::read_once() {
  const Solution all = everything();
  if (std::optional<Fact> hold = hold_jax_for_torch_xla(resolver_, goal_, all)) {
    if (++tries_[{Code::tpu_runtime, hold->requirement}] == 1 && chooser_.add(*hold) == true) return false;
    if (!is_settled(hold->fault.finding)) left_.push_back(hold->fault.finding);
  }
  const Environment* environment = existing_ != nullptr ? &existing_->subject.environment : nullptr;
  Result<std::vector<Finding>> errors = find_cheap_errors(resolver_, goal_, all, environment);
  if (!errors) return tl::unexpected(errors.error());
  // What a repair would bring in is its own doing.
  const auto weight = goal_.purpose == Goal::Purpose::fix ? Fault::Weight::regression : Fault::Weight::asked;
  std::vector<Fault> faults;
  faults.reserve(errors->size());
  for (Finding& finding : *errors) faults.push_back({std::move(finding), weight});
  return mend_all(faults, nullptr).map([&](bool) { return faults.empty(); });
}

Result<bool> Attempt::read() {
  if (Result<bool> begun = chooser_.begin(); begun != true) return begun;
  return repeat([this] { return read_once(); });
}

Result<bool> Attempt::check_once() {
  Change planned = change();
  const bool is_lock = goal_.purpose == Goal::Purpose::lock;
  if (is_lock) std::erase_if(planned.incoming, is_slow_to_build);
  std::set<std::string> changed = planned.removed;
  for (const Release& release : planned.incoming) changed.insert(release.name);

  const Machine machine = machine_to_check_on();
  rehearsal_.reset();
  std::optional<Inquiry> rehearsed;
  if (!planned.empty() || existing_ == nullptr || !system_libraries_.empty()) {
    const Environment& base = blank_ ? *blank_ : existing_->subject.environment;
    auto made = Rehearsal::make(resolver_, machine, base, planned);
    // It may build well enough on the target.
    if (!made && is_lock && std::erase_if(planned.incoming, [](const Release& one) { return one.is_source(); }) != 0) {
      made = Rehearsal::make(resolver_, machine, base, planned);
    }
    if (!made) return tl::unexpected(made.error());
    rehearsal_ = std::move(*made);
    rehearsed.emplace(rehearsal_->tree(), machine, rehearsal_->environment(), workers_);
  }
  const Inquiry& inquiry = rehearsed ? *rehearsed : *existing_;
  const Result<std::vector<Fault>> faults = examiner_.examine(inquiry, changed, [&](const Finding& finding) {
    return is_settled(finding) || may_be_in_source(finding, chooser_.current(), inquiry.subject.environment);
  });
  if (!faults) return tl::unexpected(faults.error());
  if (!std::exchange(has_checked_, true)) {
    for (const Fault& fault : *faults)
      std::ranges::copy(failures_in(fault.finding), std::inserter(first_failures_, first_failures_.end()));
  }
  // A repair looks for what it has broken only once its own questions are settled.
  return mend_all(*faults, &inquiry.subject).map([&](bool has_mended) {
    return faults->empty() || (!has_mended && !obstacle_ && (goal_.purpose != Goal::Purpose::fix || !rehearsed));
  });
}

Result<bool> Attempt::check() {
  if (existing_ == nullptr) {
    Result<Environment> blank = blank_environment(resolver_);
    if (!blank) return tl::unexpected(blank.error());
    blank_ = std::move(*blank);
  }
  return repeat([this]() -> Result<bool> {
    Result<bool> is_clean = check_once();
    if (is_clean != false || obstacle_) return is_clean;
    // Mending has brought wheels that are still to be read.
    return repeat([this] { return read_once(); }).map([](bool) { return false; });
  });
}

Solved Attempt::result() const {
  Solved solved{.releases = everything(),
                .change = change(),
                .is_checked = has_checked_,
                .left = left_,
                .system_libraries = {system_libraries_.begin(), system_libraries_.end()}};
  if (goal_.purpose == Goal::Purpose::lock) solved.rehearsal = rehearsal_;
  std::set<std::string> named;
  for (const Finding& finding : existing_ != nullptr ? left_ : std::vector<Finding>())
    named.insert(finding.packages.begin(), finding.packages.end());
  for (const std::string& name : named) {
    if (installed_.is_fixed(name))
      solved.notes.push_back(name + " was left as it is, since " + installed_.why_fixed(name));
  }
  // A change after which all still fails, for another reason, is no repair.
  std::set<std::string> mended = first_failures_;
  for (const Finding& finding : left_) {
    for (const std::string& failure : failures_in(finding)) mended.erase(failure);
  }
  if (goal_.purpose == Goal::Purpose::fix && mended.empty()) {
    solved.releases = installed_.releases();
    solved.change = {};
  }
  return solved;
}

}  // namespace kilter
