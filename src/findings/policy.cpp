#include "findings/policy.h"

#include <algorithm>
#include <set>

#include "findings/codes.h"
#include "packaging/name.h"
#include "support/text.h"

namespace kilter {
namespace {

bool matches(const IgnoreRule& rule, const Finding& finding) {
  return rule.code == finding.code &&
         (rule.package.empty() || std::ranges::find(finding.packages, rule.package) != finding.packages.end());
}

bool has_finding(const Report& report, Severity severity) {
  return std::ranges::find(report.findings, severity, &Finding::severity) != report.findings.end();
}

std::set<std::string> failing_questions(const Report& report) {
  std::set<std::string> questions;
  for (const Finding& finding : report.findings) {
    if (finding.severity == Severity::error) questions.insert(finding.affects.begin(), finding.affects.end());
  }
  return questions;
}

}  // namespace

Result<IgnoreRule> parse_ignore_rule(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ':');
  if (parts.size() > 2 || text.empty() || text.ends_with(':')) {
    return fail("'" + std::string(text) + "' is neither CODE nor CODE:PACKAGE");
  }
  return parse_code(parts[0]).map(
      [&](Code code) { return IgnoreRule{code, parts.size() == 2 ? normalize_name(parts[1]) : std::string()}; });
}

void silence(Report& report, std::span<const IgnoreRule> rules) {
  if (rules.empty()) return;
  const std::set<std::string> failed_before = failing_questions(report);
  report.silenced += std::erase_if(report.findings, [&](const Finding& finding) {
    return std::ranges::any_of(rules, [&](const IgnoreRule& rule) { return matches(rule, finding); });
  });
  const std::set<std::string> failing = failing_questions(report);
  const bool errors_remain = has_finding(report, Severity::error);

  for (Answer& answer : report.answers) {
    // A question that no finding names, such as the whole environment, fails as long as any error remains.
    const bool still_fails =
        failed_before.contains(answer.question) ? failing.contains(answer.question) : errors_remain;
    if (answer.verdict == Verdict::error && !still_fails) {
      answer.verdict = answer.undecided_because.empty() ? Verdict::ok : Verdict::undecided;
    }
  }
}

Verdict overall_verdict(const Report& report) {
  if (has_finding(report, Severity::error)) return Verdict::error;
  // An answer can be an error that is only warned of, such as that of a console script for an optional feature.
  const bool is_decided =
      std::ranges::find(report.answers, Verdict::undecided, &Answer::verdict) == report.answers.end();
  return is_decided ? Verdict::ok : Verdict::undecided;
}

bool passes(const Report& report, Strictness strictness) {
  const Verdict verdict = overall_verdict(report);
  if (strictness == Strictness::lenient) return verdict != Verdict::error;
  return verdict == Verdict::ok && !has_finding(report, Severity::warning);
}

}  // namespace kilter
