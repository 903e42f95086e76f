#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kilter {

/// Values by their PEP 508 names, such as `python_version`. One that is left out is unknown.
using MarkerValues = std::map<std::string, std::string, std::less<>>;

/// A PEP 508 condition, such as `sys_platform == "linux" and extra == "cuda"`.
class Marker {
 public:
  static std::optional<Marker> parse(std::string_view text);

  /// Whether it holds when `extra` is the extra that was asked for. Nothing if that rests on an unknown value, or on
  /// a comparison that installers disagree about.
  [[nodiscard]] std::optional<bool> evaluate(const MarkerValues& values, std::string_view extra = {}) const;
  /// The normalised names that it compares `extra` with.
  [[nodiscard]] std::vector<std::string> extras() const;
  /// As it was written.
  [[nodiscard]] const std::string& text() const { return text_; }

  struct Operand {
    std::string text;
    bool is_variable = false;
  };
  /// A step of the condition in postfix order: a comparison, or `and` or `or` of the two results before it.
  struct Step {
    std::string op;
    Operand left;
    Operand right;
  };

 private:
  std::string text_;
  std::vector<Step> steps_;
};

}  // namespace kilter
