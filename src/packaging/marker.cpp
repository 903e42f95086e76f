#include "packaging/marker.h"

#include <algorithm>
#include <utility>

#include "packaging/cursor.h"
#include "packaging/name.h"
#include "packaging/specifier.h"
#include "support/text.h"

namespace kilter {
namespace {

constexpr std::string_view version_variables[] = {"python_version", "python_full_version", "implementation_version",
                                                  "platform_release"};
constexpr std::string_view text_variables[] = {"extra",
                                               "os_name",
                                               "sys_platform",
                                               "platform_system",
                                               "platform_machine",
                                               "platform_version",
                                               "implementation_name",
                                               "platform_python_implementation"};
constexpr int deepest_nesting = 100;

bool is_version_variable(std::string_view name) { return std::ranges::count(version_variables, name) != 0; }

bool take_word(Cursor& cursor, std::string_view word) {
  Cursor ahead = cursor;
  if (ahead.take_name() != word) return false;
  cursor = ahead;
  return true;
}

std::optional<Marker::Operand> take_operand(Cursor& cursor) {
  for (const std::string_view quote : {"'", "\""}) {
    if (!cursor.take_token(quote)) continue;
    const std::string_view text = cursor.take_while([&](char letter) { return letter != quote.front(); });
    if (!cursor.take(quote)) return std::nullopt;
    return Marker::Operand{std::string(text)};
  }
  // PEP 345 spelt these with dots, and old wheels still do.
  std::string name = replace_all(cursor.take_name(), ".", "_");
  if (name == "python_implementation") name.insert(0, "platform_");
  if (!is_version_variable(name) && std::ranges::count(text_variables, name) == 0) return std::nullopt;
  return Marker::Operand{std::move(name), true};
}

std::string_view take_operator(Cursor& cursor) {
  for (const std::string_view op : {"===", "==", "~=", "!=", "<=", ">=", "<", ">"}) {
    if (cursor.take_token(op)) return op;
  }
  if (take_word(cursor, "in")) return "in";
  return take_word(cursor, "not") && take_word(cursor, "in") ? "not in" : "";
}

struct MarkerParser {
  Cursor cursor;
  std::vector<Marker::Step> steps;
  int depth = 0;

  bool chain(std::string_view word, bool (MarkerParser::*operand)()) {
    if (!(this->*operand)()) return false;
    while (take_word(cursor, word)) {
      if (!(this->*operand)()) return false;
      steps.push_back({.op = std::string(word)});
    }
    return true;
  }
  bool disjunction() { return chain("or", &MarkerParser::conjunction); }
  bool conjunction() { return chain("and", &MarkerParser::comparison); }

  bool comparison() {
    if (cursor.take_token("(")) {
      const bool closed = ++depth < deepest_nesting && disjunction() && cursor.take_token(")");
      --depth;
      return closed;
    }
    std::optional<Marker::Operand> left = take_operand(cursor);
    const std::string_view op = take_operator(cursor);
    std::optional<Marker::Operand> right = take_operand(cursor);
    if (!left || op.empty() || !right) return false;
    steps.push_back({std::string(op), *std::move(left), *std::move(right)});
    return true;
  }
};

bool is_extra(const Marker::Operand& operand) { return operand.is_variable && operand.text == "extra"; }

std::optional<bool> compare(const Marker::Step& step, const MarkerValues& values, std::string_view extra) {
  const bool about_extra = is_extra(step.left) || is_extra(step.right);
  const auto value_of = [&](const Marker::Operand& operand) -> std::optional<std::string> {
    if (about_extra) return normalize_name(is_extra(operand) ? extra : operand.text);
    if (!operand.is_variable) return operand.text;
    const auto found = values.find(operand.text);
    return found == values.end() ? std::nullopt : std::optional(found->second);
  };
  const std::optional<std::string> left = value_of(step.left);
  const std::optional<std::string> right = value_of(step.right);
  if (!left || !right) return std::nullopt;
  if (step.op.ends_with("in")) return contains(*right, *left) == (step.op == "in");
  if (is_version_variable((step.left.is_variable ? step.left : step.right).text)) {
    const std::optional<Specifier> clause = Specifier::parse(step.op + *right);
    const std::optional<Version> version = Version::parse(*left);
    if (clause) return version ? std::optional(clause->contains(*version)) : std::nullopt;
  }
  if (step.op == "==" || step.op == "!=") return (left == right) == (step.op == "==");
  return std::nullopt;
}

}  // namespace

std::optional<Marker> Marker::parse(std::string_view text) {
  MarkerParser parser{.cursor = {trim(text)}};
  if (!parser.disjunction() || !parser.cursor.rest.empty()) return std::nullopt;
  Marker marker;
  marker.text_ = trim(text);
  marker.steps_ = std::move(parser.steps);
  return marker;
}

std::optional<bool> Marker::evaluate(const MarkerValues& values, std::string_view extra) const {
  std::vector<std::optional<bool>> results;
  for (const Step& step : steps_) {
    if (step.op != "and" && step.op != "or") {
      results.push_back(compare(step, values, extra));
      continue;
    }
    const std::optional<bool> right = results.back();
    results.pop_back();
    const bool decisive = step.op == "or";
    if (results.back() != decisive && right != !decisive) results.back() = right;
  }
  return results.empty() ? std::nullopt : results.back();
}

std::vector<std::string> Marker::extras() const {
  std::vector<std::string> names;
  for (const Step& step : steps_) {
    if (is_extra(step.left)) names.push_back(normalize_name(step.right.text));
    if (is_extra(step.right)) names.push_back(normalize_name(step.left.text));
  }
  return names;
}

}  // namespace kilter
