#pragma once

#include <algorithm>
#include <cstdint>

#include "imports/evaluation/state.h"

// Most calls at import time register something and decide nothing, so each gets only so many statements.
// Imports that a call makes are not charged to it.

namespace kilter::imports {

/// For a call from a module's body, and again from each point at which it makes progress.
constexpr uint64_t call_budget = 1000;
/// For a module's `__getattr__`, which stands for an import.
constexpr uint64_t lookup_budget = 10'000;
/// For a call whatever its progress, and for a loop or function of the user's own.
constexpr uint64_t utmost_budget = 40'000;
/// A function is no longer followed once its calls have spent this much without any progress.
constexpr uint32_t fruitless_budget = 600;
/// For a loop in a module's body.
constexpr uint64_t loop_budget = 20'000;
constexpr uint16_t deepest_call = 50;
/// Models, classes and descriptors can call each other without ever entering a function.
constexpr uint32_t deepest_nesting = 4000;
/// CPython's own recursion limit is met at about 250 nested imports.
constexpr uint32_t deepest_import = 400;

inline void note_progress(State& state) {
  Activation& active = state.active;
  ++state.progress;
  active.deadline = std::max(active.deadline, std::min(active.steps + call_budget, active.last_deadline));
}

/// Charges for work on a container, which is much cheaper per item than a statement.
inline void charge_items(State& state, size_t count) { state.active.steps += count / 32; }

}  // namespace kilter::imports
