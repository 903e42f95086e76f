#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "environment/environment.h"

// What `kilter runtime` keeps in site-packages:
//
//   _kilter_runtime.pth, _kilter_runtime.start   start the hook
//   _kilter_runtime/__init__.py, choice.py       the hook, from data/hook
//   _kilter_runtime/state.tsv                    a format line, then one `Assignment` a line
//   _kilter_runtime/runtimes/NAME-VERSION/       one installed libtpu package

namespace kilter {

inline constexpr std::string_view hook_name = "_kilter_runtime";
inline constexpr std::string_view state_name = "state.tsv";

/// The library that the hook gives to one framework.
struct Assignment {
  std::string module;
  /// Relative to the hook's folder if kilter installed it, so that the environment can be moved. Otherwise absolute.
  std::string library;
  /// Such as "libtpu 0.0.21". Empty for a file that the user gave.
  std::string release;
  /// What the framework asked for at the time. Empty if nothing.
  std::string pin;
  bool shared = false;
};

struct HookState {
  std::string folder;
  std::vector<Assignment> assignments;

  [[nodiscard]] const Assignment* find(std::string_view module) const;
  [[nodiscard]] std::string path_of(const Assignment& assignment) const;
  [[nodiscard]] std::string text() const;
};

/// Has no assignments if `folder` has no state. Fails if that is damaged or of another format.
Result<HookState> read_hook_state(const Tree& tree, const std::string& folder);

/// The state of the hook that Python would start. Its folder is empty if there is none.
Result<HookState> active_hook_state(const Tree& tree, const Environment& environment);

}  // namespace kilter
