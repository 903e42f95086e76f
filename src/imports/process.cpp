#include "imports/process.h"

#include <dlfcn.h>

#include <algorithm>

#include "files/path.h"
#include "imports/evaluation/exceptions.h"
#include "imports/evaluation/functions.h"
#include "imports/evaluation/mutation.h"
#include "imports/models/catalogue.h"
#include "imports/models/system.h"
#include "imports/modules/importing.h"
#include "imports/modules/registry.h"
#include "imports/modules/replay.h"
#include "imports/modules/running.h"
#include "support/text.h"

namespace kilter::imports {

/// The process as `site` leaves it.
struct Process::Start {
  Frame frame;
  Module* module = nullptr;
  std::vector<Value> search_path;
  std::vector<Value> finders;
  bool search_path_open = false;
  std::vector<std::string> last_folders;
};

namespace {

void run_startup_code(State& state, Module& site) {
  // Python has these before the script's folder is on the path, so no file there can take their place.
  if (state.standard_may_be_shadowed) {
    for (const std::string_view name : {"os", "io", "abc", "codecs", "encodings", "stat", "site"})
      import_module(state, name, IfMissing::give_absent);
  }
  for (const StartupLine& line : state.world.environment.startup_lines) {
    // These make the namespace packages of old setuptools by hand, which the import system does unaided.
    if (line.file.ends_with("-nspkg.pth")) continue;
    state.heap.put(*site.attributes, "sitedir"_name, state.heap.string(parent_path(line.file)));
    run_source(state, site, state.world.sources.text(line.file, line.code));
  }
  for (const std::string_view name : {"sitecustomize", "usercustomize"})
    import_module(state, name, IfMissing::give_absent);
  state.exception = nullptr;
}

/// Whether `first_folder`, or one of PYTHONPATH, has a module of the same name as one of the standard library.
bool shadows_standard_library(const World& world, std::string_view first_folder) {
  const PythonInstallation& python = world.environment.python;
  const auto shadows = [&](std::string_view folder) {
    const Directory* listing = world.tree.list(folder);
    return listing != nullptr && std::ranges::any_of(listing->entries(), [&](const DirectoryEntry& entry) {
             const std::string_view name = before(entry.name, '.');
             return locate_module(world.tree, python, python.standard_library, name).has_file() &&
                    locate_module(world.tree, python, folder, name).has_file();
           });
  };
  return shadows(first_folder) || std::ranges::any_of(world.environment.search_path, [&](const PathEntry& entry) {
           return entry.origin == PathOrigin::python_path && shadows(entry.path);
         });
}

void restore_list(State& state, const Name* name, const std::vector<Value>& items, bool open) {
  // Modules may hold the list itself.
  Sequence* list = sys_list(state, name);
  if (list == nullptr) list = state.heap.list().sequence;
  list->size = 0;
  list->has_maybe = false;
  list->open = open;
  list->is_search_path = name->hash == "path"_hash;
  for (const Value item : items) state.heap.append(*list, item);
  state.heap.put(*state.sys->attributes, name, value_of(Kind::list, list));
}

std::vector<Value> items_of(const Sequence* list) {
  return list != nullptr ? std::vector(list->items().begin(), list->items().end()) : std::vector<Value>();
}

Module& make_main(State& state) {
  Module& main = *make_module(state, state.types.module, "__main__"_name);
  main.origin = Module::Origin::source;
  main.is_users = true;
  // Tools put whatever they like into it, so code that looks there must stay in doubt.
  Module* visible = make_module(state, state.types.module, "__main__"_name);
  visible->attributes->open = true;
  state.heap.put(*state.modules, main.name, value_of(visible));
  state.active = {.module = &main};
  return main;
}

/// What a notebook finds in place.
void start_kernel(State& state, Module& main) {
  for (const Name* name : {"get_ipython"_name, "display"_name, "In"_name, "Out"_name})
    state.heap.put(*main.attributes, name, standard_object());
  state.unknown_modules.insert({"IPython"_hash, "ipykernel"_hash});
}

Outcome finish_question(State& state, Value result) {
  const Instance* exception = std::exchange(state.exception, nullptr);
  if (result.raised() && exception != nullptr) state.run.outcome.failure = exception->failure;
  if (state.run.outcome.failure == nullptr) examine_users_functions(state);
  return std::move(state.run.outcome);
}

}  // namespace

Process::Process(const World& world, std::string_view first_path_entry)
    : state_(std::make_unique<State>(world)), start_(std::make_unique<Start>()) {
  State& state = *state_;
  state.builtins = state.heap.make<Dict>();
  state.types = make_types(state.heap, *state.builtins);
  Module& site = *(start_->module = make_module(state, state.types.module, "site"_name));
  start_->frame = {
      .source = &world.sources.model("std_builtins"), .globals = site.attributes, .variables = site.attributes};
  state.frame = &start_->frame;
  state.active.module = &site;
  state.run = {.number = 1,
               .link_map = std::make_unique<LinkMap>(world.libraries, world.environment.python.executable),
               .dlopen_flags = RTLD_NOW};

  state.standard_may_be_shadowed = shadows_standard_library(world, absolute_path(state, first_path_entry));
  start_system(state);
  run_startup_code(state, site);

  start_->search_path = items_of(sys_list(state, "path"_name));
  start_->search_path_open = start_->search_path.empty() || sys_list(state, "path"_name)->open;
  if (world.machine.variable("PYTHONSAFEPATH").value_or("").empty() || state.python_minor() < 11) {
    start_->search_path.insert(start_->search_path.begin(), state.heap.string(first_path_entry));
  }
  start_->finders = items_of(sys_list(state, "meta_path"_name));
  state.first_search_path = state.heap.sequence(Kind::list, start_->search_path).sequence;
  state.users_folder = absolute_path(state, first_path_entry);
}

Process::~Process() = default;

void Process::search_last(std::vector<std::string> folders) { start_->last_folders = std::move(folders); }

void Process::begin_question() {
  State& state = *state_;
  const World& world = state.world;
  undo_foreign_changes(state);
  state.run = {.number = state.run.number + 1,
               .link_map = std::make_unique<LinkMap>(world.libraries, world.environment.python.executable),
               .dlopen_flags = RTLD_NOW,
               .unknown_loads = std::move(state.run.unknown_loads)};
  state.active = {.module = start_->module};
  // What another question's code did must not keep this one from proving a failure, which is then confirmed alone.
  state.stray_attributes.clear();
  reset_variables(state);
  restore_list(state, "path"_name, start_->search_path, start_->search_path_open);
  for (const std::string& folder : start_->last_folders)
    state.heap.append(*sys_list(state, "path"_name), state.heap.string(folder));
  restore_list(state, "meta_path"_name, start_->finders, false);
  replay(state, *start_->module, true);
}

Outcome Process::run_main(const Source& source) {
  begin_question();
  State& state = *state_;
  Module& main = make_main(state);
  main.file = source.path;
  if (source.path.starts_with('/')) state.heap.put(*main.attributes, "__file__"_name, state.heap.string(source.path));
  if (source.path.ends_with(".ipynb")) start_kernel(state, main);
  return finish_question(state, run_source(state, main, source));
}

Outcome Process::run_module(std::string_view name) {
  begin_question();
  State& state = *state_;
  Module& main = make_main(state);
  std::string full_name(name);
  Found found = find_without_loading(state, state.heap.name(full_name));
  if (!found.folders.empty()) found = find_without_loading(state, state.heap.name(full_name += ".__main__"));
  if (found.kind == Found::Kind::raised) return finish_question(state, raised());
  // Anything but a source file is imported: that says why it is missing, or whether it loads.
  if (found.located.kind != Located::Kind::source) return finish_question(state, import_module(state, full_name));

  main.file = found.located.file;
  const size_t dot = full_name.rfind('.');
  state.heap.put(*main.attributes, "__file__"_name, state.heap.string(main.file));
  state.heap.put(*main.attributes, "__package__"_name,
                 state.heap.string(dot == std::string::npos ? "" : full_name.substr(0, dot)));
  state.heap.put(*main.attributes, "__spec__"_name, spec_of(state, state.heap.name(full_name), found));
  return finish_question(state, imports::run_module(state, main));
}

std::vector<std::string_view> Process::module_files() const {
  std::vector<std::string_view> files;
  for (const Module* module : state_->run.modules) {
    if (module->origin == Module::Origin::source || module->origin == Module::Origin::extension)
      files.emplace_back(module->file);
  }
  return files;
}

std::vector<std::string_view> Process::new_module_files() const {
  std::vector<std::string_view> files;
  for (const Module* module : state_->run.new_modules) files.emplace_back(module->file);
  return files;
}

std::vector<std::string_view> Process::top_level_modules() const {
  std::vector<std::string_view> names;
  for (const Module* module : state_->run.modules) {
    if (!module->file.empty() && module->name->text == module->top_package()) names.push_back(module->name->text);
  }
  return names;
}

bool Process::certainly_imported(std::string_view name) const {
  return std::ranges::any_of(state_->run.modules, [&](const Module* module) {
    return module->name->text == name && module->certain_in == state_->run.number;
  });
}

std::optional<std::string_view> Process::variable(std::string_view name) const {
  if (!may_have_variable(name)) return "";
  const Value value = state_->variables->get(hash_text(name));
  return value.is_string() ? std::optional(value.view()) : std::nullopt;
}

bool Process::may_have_variable(std::string_view name) const {
  return state_->variables->find(hash_text(name)) != nullptr;
}

const LinkMap& Process::link_map() const { return *state_->run.link_map; }

}  // namespace kilter::imports
