#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "imports/history.h"
#include "imports/outcome.h"
#include "imports/source.h"
#include "imports/world.h"

namespace kilter::imports {

struct State;

/// A simulated run of Python. It can answer one question after another: each then reuses the modules that earlier
/// ones ran, but has its own libraries, variables and search path. For one thread at a time.
class Process {
 public:
  /// `first_path_entry` is what starting Python puts before the rest of `sys.path`: the script's folder, or "" for the
  /// working directory.
  Process(const World& world, std::string_view first_path_entry);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// Later questions have these at the end of `sys.path`.
  void search_last(std::vector<std::string> folders);

  /// As `python -c` or `python script.py`.
  Outcome run_main(const Source& source);
  /// As `python -m`.
  Outcome run_module(std::string_view name);

  /// Of the last question, in the order of loading.
  [[nodiscard]] std::vector<std::string_view> module_files() const;
  /// Those that no earlier question ran.
  [[nodiscard]] std::vector<std::string_view> new_module_files() const;
  [[nodiscard]] std::vector<std::string_view> top_level_modules() const;
  [[nodiscard]] const LinkMap& link_map() const;
  /// The question's own code, and then each module that it imported.
  [[nodiscard]] std::vector<ModuleHistory> history() const;
  /// Whether the last question imports the module on every path.
  [[nodiscard]] bool certainly_imported(std::string_view name) const;
  /// The variable as the last question leaves it: empty if it is unset, and nothing if that is not known.
  [[nodiscard]] std::optional<std::string_view> variable(std::string_view name) const;
  [[nodiscard]] bool may_have_variable(std::string_view name) const;

 private:
  struct Start;

  void begin_question();

  std::unique_ptr<State> state_;
  std::unique_ptr<Start> start_;
};

}  // namespace kilter::imports
