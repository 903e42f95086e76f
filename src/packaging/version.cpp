#include "packaging/version.h"

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <tuple>
#include <utility>

#include "packaging/cursor.h"
#include "support/text.h"

namespace kilter {
namespace {

/// A number that is too large stays unread, which fails the whole parse.
std::optional<uint64_t> take_number(Cursor& cursor) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(cursor.rest.begin(), cursor.rest.end(), number);
  if (error != std::errc{}) return std::nullopt;
  cursor.rest = {end, cursor.rest.end()};
  return number;
}

std::optional<uint64_t> take_number_after(Cursor& cursor, std::string_view separator) {
  Cursor ahead = cursor;
  const std::optional<uint64_t> number = ahead.take(separator) ? take_number(ahead) : std::nullopt;
  if (number) cursor = ahead;
  return number;
}

bool take_separator(Cursor& cursor) { return cursor.take(".") || cursor.take("-") || cursor.take("_"); }

/// A part such as `.post1`, in which both separators and the number are optional.
std::optional<uint64_t> take_labelled(Cursor& cursor, std::initializer_list<std::string_view> labels) {
  Cursor ahead = cursor;
  take_separator(ahead);
  if (std::ranges::none_of(labels, [&](std::string_view label) { return ahead.take(label); })) return std::nullopt;
  take_separator(ahead);
  cursor = ahead;
  return take_number(cursor).value_or(0);
}

std::optional<Version::Prerelease> take_prerelease(Cursor& cursor) {
  if (const auto number = take_labelled(cursor, {"alpha", "a"})) return {{"a", *number}};
  if (const auto number = take_labelled(cursor, {"beta", "b"})) return {{"b", *number}};
  if (const auto number = take_labelled(cursor, {"preview", "pre", "rc", "c"})) return {{"rc", *number}};
  return std::nullopt;
}

bool is_number(std::string_view text) { return std::ranges::all_of(text, Cursor::is_digit); }

bool take_local(Cursor& cursor, std::string& local) {
  while (true) {
    std::string_view part = cursor.take_while(Cursor::is_alphanumeric);
    if (part.empty()) return false;
    if (is_number(part)) part.remove_prefix(std::min(part.find_first_not_of('0'), part.size() - 1));
    local += part;
    if (!take_separator(cursor)) return true;
    local += '.';
  }
}

std::weak_ordering compare_locals(std::string_view left, std::string_view right) {
  if (left.empty() || right.empty()) return left.size() <=> right.size();
  // Numbers outrank words, and have lost their leading zeros, so that the longer is the larger.
  const auto rank = [](std::string_view part) { return std::pair(is_number(part) ? part.size() : 0, part); };
  const std::vector<std::string_view> lefts = split(left, '.');
  const std::vector<std::string_view> rights = split(right, '.');
  return std::lexicographical_compare_three_way(
      lefts.begin(), lefts.end(), rights.begin(), rights.end(),
      [&](std::string_view one, std::string_view other) { return rank(one) <=> rank(other); });
}

/// Within a release: 1.0.dev1 < 1.0a1.dev1 < 1.0a1 < 1.0 < 1.0.post1.dev1 < 1.0.post1.
auto suffix_rank(const Version& version) {
  const bool only_dev = version.dev && !version.pre && !version.post;
  return std::tuple(!only_dev, !version.pre, version.pre, version.post, !version.dev, version.dev);
}

}  // namespace

std::optional<Version> Version::parse(std::string_view text) {
  const std::string lower = to_lower(trim(text));
  Cursor cursor{lower};
  cursor.take("v");
  Version version;
  std::optional<uint64_t> number = take_number(cursor);
  if (number && cursor.take("!")) version.epoch = *std::exchange(number, take_number(cursor));
  if (!number) return std::nullopt;
  for (; number; number = take_number_after(cursor, ".")) version.release.push_back(*number);
  version.pre = take_prerelease(cursor);
  version.post = take_number_after(cursor, "-");
  if (!version.post) version.post = take_labelled(cursor, {"post", "rev", "r"});
  version.dev = take_labelled(cursor, {"dev"});
  if (cursor.take("+") && !take_local(cursor, version.local)) return std::nullopt;
  if (!cursor.rest.empty()) return std::nullopt;
  return version;
}

std::string Version::text() const {
  std::string text;
  if (epoch != 0) text.append(std::to_string(epoch)).append("!");
  for (const uint64_t& number : release) text.append(&number == release.data() ? "" : ".") += std::to_string(number);
  if (pre) text.append(pre->phase) += std::to_string(pre->number);
  if (post) text.append(".post") += std::to_string(*post);
  if (dev) text.append(".dev") += std::to_string(*dev);
  if (!local.empty()) text.append("+") += local;
  return text;
}

std::weak_ordering Version::operator<=>(const Version& other) const {
  if (epoch != other.epoch) return epoch <=> other.epoch;
  for (size_t i = 0; i < std::max(release.size(), other.release.size()); ++i) {
    if (part(i) != other.part(i)) return part(i) <=> other.part(i);
  }
  const std::weak_ordering order = suffix_rank(*this) <=> suffix_rank(other);
  return std::is_neq(order) ? order : compare_locals(local, other.local);
}

}  // namespace kilter
