#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "packaging/marker.h"
#include "packaging/name.h"
#include "packaging/specifier.h"
#include "support/result.h"

namespace kilter {

/// A PEP 508 dependency, such as `jax[cuda12]>=0.4; python_version >= "3.10"`.
struct Requirement {
  std::string name;                 // normalised
  std::vector<std::string> extras;  // normalised
  SpecifierSet specifiers;
  std::string url;
  std::optional<Marker> marker;

  static Result<Requirement> parse(std::string_view text);

  /// What an installer can be asked for: everything but the marker.
  [[nodiscard]] std::string text() const;
  /// Whether the marker is known to hold, when `extra` is the extra that was asked for.
  [[nodiscard]] bool applies(const MarkerValues& values, std::string_view extra = {}) const {
    return !marker || marker->evaluate(values, extra).value_or(false);
  }
};

}  // namespace kilter
