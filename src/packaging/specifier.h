#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "packaging/version.h"

namespace kilter {

/// One PEP 440 clause, such as `>=1.2` or `==2.*`.
struct Specifier {
  enum class Operator : uint8_t { identical, equal, not_equal, compatible, less_equal, greater_equal, less, greater };

  Operator op = Operator::equal;
  std::string operand;  // as it was written
  Version version;      // without any `.*`; unused by `===`
  bool wildcard = false;

  static std::optional<Specifier> parse(std::string_view text);

  /// Pre-releases are accepted, as they are for a version that is already installed.
  [[nodiscard]] bool contains(const Version& candidate) const;
  [[nodiscard]] std::string text() const;
};

/// Clauses that must all hold. With none, every version is accepted.
struct SpecifierSet {
  std::vector<Specifier> clauses;

  static std::optional<SpecifierSet> parse(std::string_view text);

  /// Pre-releases are accepted, as they are for a version that is already installed.
  [[nodiscard]] bool contains(const Version& candidate) const;
  /// The clauses in the order that they were written, without spaces.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool empty() const { return clauses.empty(); }
};

}  // namespace kilter
