#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "files/tree.h"
#include "findings/report.h"
#include "support/result.h"

// What the user makes of a report: which findings to silence, and what counts as passing.

namespace kilter {

struct IgnoreRule {
  Code code = Code::import_raises;
  /// Normalised. If it is not empty, only findings that name this package match.
  std::string package;

  bool operator==(const IgnoreRule&) const = default;
};

/// Reads `CODE` or `CODE:PACKAGE`.
Result<IgnoreRule> parse_ignore_rule(std::string_view text);

/// The `ignore` list of the nearest pyproject.toml with a `[tool.kilter]` table, in `folder` or above it.
Result<std::vector<IgnoreRule>> project_ignore_rules(const Tree& tree, std::string_view folder);

/// Takes out and counts the findings that a rule matches. A question that failed only for those no longer fails.
void silence(Report& report, std::span<const IgnoreRule> rules);

/// `error` exactly when a finding is one, and `ok` only if every answer is.
Verdict overall_verdict(const Report& report);

enum class Strictness : uint8_t {
  lenient,  // only errors fail
  strict,   // so do warnings and an undecided verdict
};

bool passes(const Report& report, Strictness strictness);

}  // namespace kilter
