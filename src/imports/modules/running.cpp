#include "imports/modules/running.h"

#include <algorithm>

#include "files/path.h"
#include "imports/evaluation/budget.h"
#include "imports/evaluation/exceptions.h"
#include "imports/evaluation/mutation.h"
#include "imports/evaluation/statements.h"
#include "imports/modules/libraries.h"
#include "imports/modules/replay.h"
#include "support/scoped.h"
#include "support/text.h"

namespace kilter::imports {
namespace {

/// Gives a module budgets and certainty of its own while it runs.
class Activated {
 public:
  Activated(State& state, Module& module)
      : active_(state.active, {.module = &module, .reached_for_certain = state.certain()}),
        depth_(state.import_depth, state.import_depth + 1) {}

 private:
  Scoped<Activation> active_;
  Scoped<uint32_t> depth_;
};

bool is_users_file(const State& state, std::string_view file) {
  const auto holds_file = [&](const PathEntry& entry) {
    return entry.origin != PathOrigin::python_path && entry.origin != PathOrigin::pth_file &&
           is_within(file, entry.path);
  };
  return !state.users_folder.empty() && is_within(file, state.users_folder) &&
         std::ranges::none_of(state.world.environment.search_path, holds_file);
}

/// About how many names the module's own statements bind, so that its namespace need not grow step by step.
uint32_t count_bindings(const syntax::Node& block) {
  using syntax::NodeKind;
  uint32_t count = 0;
  for (const syntax::Node& statement : block.children()) {
    switch (statement.kind) {
      case NodeKind::import_from: count += statement.size - 1; break;
      case NodeKind::import: count += statement.size; break;
      case NodeKind::try_: count += count_bindings(statement[0]) + 1; break;
      case NodeKind::if_: count += std::max(count_bindings(statement[1]), count_bindings(statement[2])); break;
      case NodeKind::expression: break;
      default: ++count;
    }
  }
  return count;
}

Value raise_unfit_source(State& state, const Source& source) {
  if (!source.read_error.empty()) {
    return raise_proven(state, state.types.os_error,
                        {.kind = Failure::Kind::unreadable_source, .message = source.read_error, .file = source.path});
  }
  if (source.syntax_error) {
    return raise_proven(state, state.types.syntax_error,
                        {.kind = Failure::Kind::unreadable_source,
                         .message = source.syntax_error->message,
                         .file = source.path,
                         .stack = {{&source, source.syntax_error->offset}}});
  }
  const syntax::NewestSyntax& newest = source.parsed.newest;
  return raise_proven(state, state.types.syntax_error,
                      {.kind = Failure::Kind::newer_syntax,
                       .message = std::string(newest.feature),
                       .name = "3." + std::to_string(newest.minor_version),
                       .file = source.path,
                       .stack = {{&source, newest.offset}}});
}

/// Nothing is known of the module, so no question that certainly reaches it can be called sound.
Value leave_unfollowed(State& state, Module& module, std::string_view reason) {
  std::vector<std::string>& undecided = state.run.outcome.undecided;
  if (state.certain()) undecided.push_back("what " + std::string(module.name->text) + " does: " + std::string(reason));
  open_module(state, module);
  return none();
}

}  // namespace

Value run_source(State& state, Module& module, const Source& source) {
  if (source.syntax_error && source.syntax_error->beyond_limits)
    return leave_unfollowed(state, module, source.syntax_error->message);
  const bool is_too_new =
      source.role == Source::Role::package && source.parsed.newest.minor_version > state.python_minor();
  if (source.syntax_error || !source.read_error.empty() || is_too_new) return raise_unfit_source(state, source);
  module.source = &source;
  module.is_standard = source.role != Source::Role::package;
  const uint32_t bindings = count_bindings(source.parsed.block);
  // A package also gets a name for each submodule.
  const uint32_t spare = module.file.ends_with("/__init__.py") ? bindings / 4 : 0;
  state.heap.reserve(*module.attributes, module.attributes->used + bindings + spare + 2);
  module.holds_versions = names_a_version(after_last(module.name->text, '.'));
  Frame frame{.caller = state.frame, .source = &source, .globals = module.attributes, .variables = module.attributes};
  const Scoped current(state.frame, &frame);
  return run_block(state, source.parsed.block) == Flow::raise ? raised() : none();
}

Value run_module(State& state, Module& module) {
  if (state.import_depth >= deepest_import)
    return leave_unfollowed(state, module, "imports nest more than " + std::to_string(deepest_import) + " deep");
  if (module.file.ends_with(".pyc")) {
    open_module(state, module);
    return none();
  }
  note_first_import(state, module);
  module.status = Module::Status::running;
  module.is_users = is_users_file(state, module.file);
  Value result;
  {
    const Activated activated(state, module);
    if (module.file.ends_with(".so")) {
      module.is_standard = parent_path(module.file) == state.world.environment.python.extension_folder;
      result = run_extension(state, module);
    } else {
      result = run_source(state, module, state.world.sources.file(module.file));
    }
  }
  const bool is_proven = result.raised() && state.exception != nullptr && state.exception->failure != nullptr;
  module.status = is_proven ? Module::Status::failed : Module::Status::ready;
  record_event(state, {.succeeded = !is_proven, .module = &module});
  note_progress(state);
  if (is_proven) {
    module.exception = state.exception;
    module.failed_at_revision = state.revision;
    return result;
  }
  if (result.raised()) open_module(state, module);
  state.exception = nullptr;
  return none();
}

}  // namespace kilter::imports
