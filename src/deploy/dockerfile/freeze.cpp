#include "deploy/dockerfile/freeze.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "checks/requirements.h"

namespace kilter {
namespace {

/// From direct_url.json, of PEP 610. Empty if it came from an index.
std::string origin_of(const Distribution& distribution) {
  // A conda package may carry that of the machine that built it.
  if (!distribution.conda_record.empty()) return {};
  const auto record =
      nlohmann::json::parse(distribution.read_info("direct_url.json"), nullptr, /*allow_exceptions=*/false);
  const auto text = [&](const char* pointer) {
    const nlohmann::json::json_pointer place(pointer);
    return record.contains(place) && record[place].is_string() ? record[place].get<std::string>() : "";
  };
  std::string address = text("/url");
  if (const std::string system = text("/vcs_info/vcs"); !system.empty()) {
    address = system + "+" + address + "@" + text("/vcs_info/commit_id");
  }
  const std::string part = text("/subdirectory");
  return part.empty() ? address : address + "#subdirectory=" + part;
}

bool is_required_beside_kilter(const Environment& environment, std::string_view name) {
  const MarkerValues values = environment.marker_values();
  return std::ranges::any_of(environment.distributions, [&](const auto& other) {
    return other->name != "kilter" && always_requires(values, *other, name);
  });
}

}  // namespace

std::vector<std::string> freeze(const Environment& environment) {
  std::vector<std::string> requirements;
  for (const auto& distribution : environment.distributions) {
    const std::string& name = distribution->name;
    const bool is_tool =
        name == "kilter" || ((name == "pip" || name == "uv") && !is_required_beside_kilter(environment, name));
    if (is_tool || environment.find_distribution(name) != distribution.get()) continue;
    const std::string origin = origin_of(*distribution);
    const std::string pin = origin.empty() ? "==" + distribution->version : " @ " + origin;
    requirements.push_back(distribution->editable_source().value_or(name + pin));
  }
  return requirements;
}

}  // namespace kilter
