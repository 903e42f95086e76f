#pragma once

#include <tsl/robin_map.h>
#include <tsl/robin_set.h>

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "imports/evaluation/frame.h"
#include "imports/evaluation/types.h"
#include "imports/outcome.h"
#include "imports/values/facts.h"
#include "imports/values/heap.h"
#include "imports/world.h"

namespace kilter::imports {

/// What code that was not followed might have raised. A `try` runs the handlers for these as possibilities.
namespace risk {
constexpr uint8_t import_error = 1U << 0U;
constexpr uint8_t attribute_error = 1U << 1U;
constexpr uint8_t name_error = 1U << 2U;
constexpr uint8_t other_error = 1U << 3U;    // of any other class that Python itself defines
constexpr uint8_t package_error = 1U << 4U;  // of any other class that a package defines
constexpr uint8_t anything = import_error | attribute_error | name_error | other_error | package_error;
}  // namespace risk

/// What is saved while one module imports another. Each module runs as if certain, with budgets of its own.
struct Activation {
  Module* module = nullptr;
  /// Whether the question certainly imports the module.
  bool reached_for_certain = true;
  /// On a path that may not be taken, the moment at which the path began. Otherwise 0.
  uint32_t uncertain_since = 0;
  uint8_t risks = 0;
  uint32_t abandonments = 0;
  uint16_t call_depth = 0;
  uint16_t tries = 0;
  /// Statements run, and how far the current call may go, now and at the very most.
  uint64_t steps = 0;
  uint64_t deadline = 0;
  uint64_t last_deadline = 0;
  /// The exception whose handler is running.
  Instance* handling = nullptr;
};

/// The parts of a process that are started anew for each question, even where its modules are kept.
struct Run {
  /// Counts from 1.
  uint32_t number = 0;
  std::unique_ptr<LinkMap> link_map;
  int dlopen_flags = 0;
  /// Top-level packages that loaded a library, or defined a module, under a name that is not known.
  tsl::robin_set<uint64_t> unknown_loads;
  /// The files and folders that code has made or written to, which the tree does not show.
  std::vector<std::string> written_paths;
  /// Whether code may have changed the working directory.
  bool has_moved = false;
  std::vector<const Module*> modules;
  /// Those of them that no earlier question ran.
  std::vector<const Module*> new_modules;
  /// What one package has bound or opened in another. Each event has the value that was there before.
  std::vector<Event> foreign_changes;
  /// The functions that the user's own code has defined.
  std::vector<Function*> users_functions;
  /// Those that never ran are being tried with unknown arguments, for what they would fail on.
  bool is_examining = false;
  Outcome outcome;
};

/// A simulated Python process. The functions of `evaluation/`, `modules/` and `models/` work on it.
struct State {
  explicit State(const World& shared) : world(shared), heap(shared.workers) {}

  const World& world;
  Heap heap;
  Facts facts;
  Types types;
  Dict* builtins = nullptr;
  Module* sys = nullptr;
  Dict* modules = nullptr;                      // sys.modules
  Dict* variables = nullptr;                    // os.environ
  const Sequence* first_search_path = nullptr;  // sys.path as start-up left it
  Module* primitives = nullptr;                 // what models import as `_kilter`
  Class* module_spec = nullptr;
  Class* file_loader = nullptr;
  /// The folder of the script, or the working directory.
  std::string users_folder;
  FactId python_version = 0;
  FactId platform = 0;
  /// Facts up to this one are about the platform alone.
  FactId last_platform_fact = 0;

  Frame* frame = nullptr;
  Activation active;
  Run run;
  /// Set while a `raised` value or `Flow::raise` is on its way up. Null then means that a call is being abandoned.
  Instance* exception = nullptr;
  /// The last `raise` statement that ran.
  Place last_raise;
  uint32_t import_depth = 0;
  uint32_t call_nesting = 0;
  /// Counts the calls that were skipped or abandoned.
  uint32_t unfollowed_calls = 0;
  /// Counts the imports, loads and decisions on facts that make a function worth following.
  uint64_t progress = 0;
  /// Counts the changes after which an import that failed might succeed.
  uint32_t revision = 0;
  /// The old values of variables that were written since a fork or a `try`.
  std::vector<Binding> journal;
  std::vector<std::vector<Value>> spare_values;
  std::vector<std::vector<Binding>> spare_bindings;

  tsl::robin_map<const syntax::Node*, Profile*> profiles;
  tsl::robin_map<uint64_t, Module*> failed_modules;
  /// The name of the model for each module that has one, and the models that have been run.
  tsl::robin_map<uint64_t, std::string_view> model_names;
  tsl::robin_map<uint64_t, Module*> models;
  /// For each module, its functions that could bind a name in it.
  tsl::robin_map<const Module*, std::vector<Function*>> binders;
  /// For a pair of top-level packages, whether the first declares a version of the second that is not installed.
  tsl::robin_map<uint64_t, bool> broken_requirements;
  /// For a finder and a top-level package, how many of its submodules the finder has declined in a row.
  tsl::robin_map<uint64_t, uint32_t> declined;
  /// For a zip file on a search path, or a folder in one, the names of the modules and folders that it holds.
  tsl::robin_map<uint64_t, std::vector<uint64_t>> zipped_names;
  /// Whether a file of the user's might be imported in place of a module of the standard library.
  bool standard_may_be_shadowed = false;
  /// Attributes that were set on something unknown, which may have been any module.
  tsl::robin_set<uint64_t> stray_attributes;
  /// Top-level packages that put a module into `sys.modules` under a name that is not known.
  tsl::robin_set<uint64_t> unknown_modules;
  /// Top-level packages that put a temporary folder on `sys.path`, to import the code that they generate.
  tsl::robin_set<uint64_t> generating_packages;
  std::deque<Failure> failures;
  /// Whatever lives as long as the process and has a destructor.
  std::vector<std::shared_ptr<const void>> kept;

  [[nodiscard]] int python_minor() const { return world.environment.python.minor_version; }
  /// Whether the question certainly gets this far.
  [[nodiscard]] bool certain() const { return active.reached_for_certain && active.uncertain_since == 0; }
  /// Whether a write to `object` may or may not happen, for all that its other users know.
  [[nodiscard]] bool uncertain_for(const Object& object) const { return object.birth < active.uncertain_since; }
  /// An unknown that comes of something which might have raised.
  Value risky(uint8_t risks, uint8_t flags = 0) {
    active.risks |= risks;
    return unknown(flags);
  }
  /// The innermost frame that runs a package's code or the user's.
  [[nodiscard]] const Frame& checked_frame() const {
    const Frame* candidate = frame;
    while (candidate->is_model() && candidate->caller != nullptr) candidate = candidate->caller;
    return *candidate;
  }
  [[nodiscard]] Module& checked_module() const { return *checked_frame().globals->owner; }
  [[nodiscard]] uint64_t checked_package() const { return hash_text(checked_module().top_package()); }
};

}  // namespace kilter::imports
