#include "findings/merge.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <utility>

namespace kilter {
namespace {

void absorb(Finding& kept, Finding other) {
  if (other.severity < kept.severity) std::swap(kept, other);
  std::ranges::move(other.affects, std::back_inserter(kept.affects));
}

void drop_repeats(std::vector<std::string>& questions) {
  std::set<std::string> seen;
  std::erase_if(questions, [&](const std::string& question) { return !seen.insert(question).second; });
}

}  // namespace

std::vector<Finding> merge_findings(std::vector<Finding> findings) {
  std::vector<Finding> merged;
  std::map<std::pair<Code, std::string>, size_t> positions;
  for (Finding& finding : findings) {
    const std::string& cause = finding.cause.empty() ? finding.title : finding.cause;
    const auto [position, is_new] = positions.try_emplace({finding.code, cause}, merged.size());
    if (is_new) {
      merged.push_back(std::move(finding));
    } else {
      absorb(merged[position->second], std::move(finding));
    }
  }
  for (Finding& finding : merged) drop_repeats(finding.affects);
  std::ranges::stable_sort(merged, {}, &Finding::severity);
  return merged;
}

}  // namespace kilter
