#include "packaging/specifier.h"

#include <algorithm>
#include <array>
#include <utility>

#include "support/text.h"

namespace kilter {
namespace {

using Operator = Specifier::Operator;

// In the order of `Operator`, which puts each spelling before any that it starts with.
constexpr std::array<std::string_view, 8> spellings = {"===", "==", "!=", "~=", "<=", ">=", "<", ">"};

bool shares_release(const Version& candidate, const Version& version, size_t parts) {
  for (size_t i = 0; i < parts; ++i) {
    if (candidate.part(i) != version.part(i)) return false;
  }
  return candidate.epoch == version.epoch;
}

bool matches(const Specifier& clause, const Version& candidate) {
  if (clause.wildcard) return shares_release(candidate, clause.version, clause.version.release.size());
  return clause.version == (clause.version.local.empty() ? candidate.public_version() : candidate);
}

/// `<2` excludes the pre-releases of 2.
bool is_below(const Version& candidate, Version bound) {
  if (!bound.is_prerelease()) bound.dev = 0;
  return candidate < bound;
}

/// `>2` excludes the post-releases and local builds of 2.
bool is_above(const Version& candidate, const Version& bound) {
  Version plain = candidate.public_version();
  if (plain.post && !bound.post && !bound.dev) plain.post = plain.dev = std::nullopt;
  return plain > bound;
}

}  // namespace

std::optional<Specifier> Specifier::parse(std::string_view text) {
  text = trim(text);
  const auto* spelling = std::ranges::find_if(spellings, [&](std::string_view op) { return text.starts_with(op); });
  if (spelling == spellings.end()) return std::nullopt;
  std::string_view operand = trim(text.substr(spelling->size()));
  if (operand.find_first_of(" \t\r\n;)") != std::string_view::npos) return std::nullopt;
  Specifier clause{.op = static_cast<Operator>(spelling - spellings.begin()), .operand = std::string(operand)};
  if (clause.op == Operator::identical) return clause;

  clause.wildcard = operand.ends_with(".*");
  if (clause.wildcard) operand.remove_suffix(2);
  std::optional<Version> version = Version::parse(operand);
  if (!version) return std::nullopt;
  const bool is_equality = clause.op == Operator::equal || clause.op == Operator::not_equal;
  if (!is_equality && (clause.wildcard || !version->local.empty())) return std::nullopt;
  if (clause.wildcard && (version->is_prerelease() || version->post || !version->local.empty())) return std::nullopt;
  if (clause.op == Operator::compatible && version->release.size() < 2) return std::nullopt;
  clause.version = *std::move(version);
  return clause;
}

bool Specifier::contains(const Version& candidate) const {
  switch (op) {
    case Operator::identical: return candidate.text() == to_lower(operand);
    case Operator::equal: return matches(*this, candidate);
    case Operator::not_equal: return !matches(*this, candidate);
    case Operator::compatible:
      return candidate >= version && shares_release(candidate, version, version.release.size() - 1);
    case Operator::less_equal: return candidate.public_version() <= version;
    case Operator::greater_equal: return candidate >= version;
    case Operator::less: return is_below(candidate, version);
    case Operator::greater: return is_above(candidate, version);
  }
  return false;
}

std::string Specifier::text() const { return std::string(spellings.at(static_cast<size_t>(op))) + operand; }

std::optional<SpecifierSet> SpecifierSet::parse(std::string_view text) {
  SpecifierSet set;
  for (const std::string_view piece : split(text, ',')) {
    if (trim(piece).empty()) continue;
    std::optional<Specifier> clause = Specifier::parse(piece);
    if (!clause) return std::nullopt;
    set.clauses.push_back(*std::move(clause));
  }
  return set;
}

bool SpecifierSet::contains(const Version& candidate) const {
  return std::ranges::all_of(clauses, [&](const Specifier& clause) { return clause.contains(candidate); });
}

std::string SpecifierSet::text() const {
  std::vector<std::string> pieces;
  pieces.reserve(clauses.size());
  for (const Specifier& clause : clauses) pieces.push_back(clause.text());
  return join(pieces, ",");
}

}  // namespace kilter
