#pragma once

#include <vector>

#include "imports/evaluation/state.h"

// Where a condition is unknown, both arms run, and what follows sees only what holds after either:
//
//   if unknown():          `a` is 1, `b` is unknown, and `c` is 3 if it exists. An arm that raises is dropped.
//       a = b = 1          One that returns, breaks or continues makes the rest of its function or loop uncertain.
//   else:
//       a, b, c = 1, 2, 3

namespace kilter::imports {

/// A path that has run, and whose writes to the frame's variables have been undone.
struct Arm {
  Flow flow = Flow::next;
  std::vector<Binding> bindings;
  Instance* exception = nullptr;
  /// It passed a `return`, `break` or `continue` that may have been taken.
  bool may_have_left = false;

  [[nodiscard]] bool abandoned() const { return flow == Flow::raise && exception == nullptr; }
};

/// Records writes to the frame's variables from now on, so that they can be undone.
class Journal {
 public:
  explicit Journal(State& state);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  /// Restores the variables, and gives the values that they had reached.
  std::vector<Binding> undo();

 private:
  State& state_;
  size_t start_;
};

/// Runs a path that may not be taken.
Arm run_arm(State& state, FunctionRef<Flow()> path);
/// Goes on from the point where one of two arms was taken.
Flow merge_arms(State& state, Arm first, Arm second);
Flow run_either(State& state, FunctionRef<Flow()> first, FunctionRef<Flow()> second);

/// Whether the block's last statement is a `raise`.
bool ends_in_raise(const syntax::Node& block);
/// Whether the block's last statement is a `return`, `break` or `continue`.
bool ends_in_jump(const syntax::Node& block);

Flow run_if(State& state, const syntax::Node& statement);
Flow run_match(State& state, const syntax::Node& statement);
Flow run_for(State& state, const syntax::Node& statement);
Flow run_while(State& state, const syntax::Node& statement);

}  // namespace kilter::imports
