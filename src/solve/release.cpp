#include "solve/release.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "support/encoding.h"
#include "support/http.h"
#include "support/text.h"

namespace kilter {

std::string Release::label() const { return version.release.empty() ? name : name + " " + version.text(); }

std::optional<WheelName> Release::wheel_name() const {
  if (location.starts_with('/')) return WheelName::parse(after_last(location, '/'));
  return WheelName::parse(percent_decode(after_last(before(before(location, '#'), '?'), '/')));
}

const Release* find_release(std::span<const Release> releases, std::string_view name) {
  const auto found = std::ranges::find(releases, name, &Release::name);
  return found == releases.end() ? nullptr : &*found;
}

int64_t distance(const Release& one, const Release& other) {
  if (one.version == other.version) return 0;
  if (one.day != 0 && other.day != 0) return std::max(1, std::abs(one.day - other.day));
  constexpr int64_t days_between[] = {1000, 60, 5};
  for (size_t i = 0; i < std::size(days_between); ++i) {
    const auto [low, high] = std::minmax({one.version.part(i), other.version.part(i)});
    if (low != high) return days_between[i] * static_cast<int64_t>(std::min<uint64_t>(high - low, 1000));
  }
  return 1;
}

std::string location_of(std::string_view address) {
  constexpr std::string_view scheme = "file://";
  if (address.starts_with(scheme)) return percent_decode(address.substr(scheme.size()));
  return address.starts_with("http") ? http::without_credentials(address) : std::string(address);
}

std::string address_of(std::string_view location) {
  if (!location.starts_with('/')) return std::string(location);
  return "file://" + replace_all(http::percent_encode(location), "%2F", "/");
}

int parse_day(std::string_view text) {
  if (text.size() < 10 || text[4] != '-' || text[7] != '-') return 0;
  const auto number = [&](size_t at, size_t length) { return parse_integer(text.substr(at, length)).value_or(0); };
  const auto date = std::chrono::year(static_cast<int>(number(0, 4))) / static_cast<int>(number(5, 2)) /
                    static_cast<int>(number(8, 2));
  return date.ok() ? static_cast<int>(std::chrono::sys_days(date).time_since_epoch().count()) : 0;
}

std::string format_day(int day) {
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(day))};
  return fmt::format("{}-{:02}-{:02}", static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                     static_cast<unsigned>(date.day()));
}

}  // namespace kilter
