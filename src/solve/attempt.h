#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "solve/chooser.h"
#include "solve/solve.h"

namespace kilter {

/// The loop for one goal with one set of indexes.
class Attempt {
 public:
  /// `installed`, `existing` and `workers` must outlive it.
  Attempt(Resolver resolver, Goal goal, const Installed& installed, const Inquiry* existing, Workers& workers);
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  ~Attempt();

  /// Goes on until what can be read without downloading shows nothing wrong. False if there is no solution.
  Result<bool> read();
  /// The same, until the checker finds nothing wrong either. Call it after `read`.
  Result<bool> check();

  [[nodiscard]] const Resolver& resolver() const { return resolver_; }
  [[nodiscard]] const Goal& goal() const { return goal_; }
  [[nodiscard]] const Chooser& chooser() const { return chooser_; }
  /// What no solution allowed for. It has only a fault if nothing could be learnt from that.
  [[nodiscard]] const std::optional<Fact>& obstacle() const { return obstacle_; }
  [[nodiscard]] bool has_checked() const { return has_checked_; }
  /// Without the reasons.
  [[nodiscard]] Solved result() const;

 private:
  /// With the installed packages that nothing needs any more.
  [[nodiscard]] Solution everything() const;
  [[nodiscard]] Change change() const;
  [[nodiscard]] Machine machine_to_check_on() const;
  [[nodiscard]] bool is_settled(const Finding& finding) const;

  /// Plays rounds until one gives true, for nothing to mend. False if one meets an obstacle.
  Result<bool> repeat(FunctionRef<Result<bool>()> round);
  Result<bool> read_once();
  Result<bool> check_once();
  /// Whether any was mended.
  Result<bool> mend_all(std::span<const Fault> faults, const Subject* subject);
  Result<bool> mend(const Fault& fault, const Finds& finds);
  Result<bool> mend_by_releases(const Fault& fault, const Finds& finds);
  bool mend_files(const Finding& finding, const Subject& subject);
  bool reinstall(const Distribution* distribution);
  bool suppose_system_library(const Fault& fault, const Subject& subject);
  void give_up(const Fault& fault);

  Resolver resolver_;
  Goal goal_;
  const Installed& installed_;
  const Inquiry* existing_;
  Workers& workers_;
  Chooser chooser_;
  Examiner examiner_;
  std::optional<Environment> blank_;
  std::shared_ptr<const Rehearsal> rehearsal_;  // of the last check

  bool has_checked_ = false;
  std::optional<Fact> obstacle_;
  /// What is done to files, whatever the releases.
  Change repairs_;
  /// Packages that nothing needs any more, and whose files others would overwrite.
  std::set<std::string> displaced_;
  std::vector<Finding> left_;
  std::set<std::string> first_failures_;
  std::set<std::string> system_libraries_;
  std::map<std::pair<Code, std::string>, int> tries_;
};

}  // namespace kilter
