#include "imports/modules/registry.h"

#include "imports/modules/finder.h"
#include "imports/modules/replay.h"
#include "support/text.h"

namespace kilter::imports {
namespace {

bool is_standard_name(const State& state, std::string_view name) {
  const std::string_view top = before(name, '.');
  const PythonInstallation& python = state.world.environment.python;
  return is_builtin_module(state, top) ||
         locate_module(state.world.tree, python, python.standard_library, top).has_file() ||
         locate_module(state.world.tree, python, python.extension_folder, top).has_file();
}

}  // namespace

Module* make_module(State& state, Class* type, const Name* name) {
  constexpr uint32_t usual_size = 8;
  Module* module = state.heap.module(type, name);
  Dict& attributes = *module->attributes;
  state.heap.reserve(attributes, usual_size);
  state.heap.put(attributes, "__name__"_name, string(name));
  state.heap.put(attributes, "__doc__"_name, unknown());
  for (const Name* unset : {"__package__"_name, "__loader__"_name, "__spec__"_name})
    state.heap.put(attributes, unset, none());
  return module;
}

void name_module(State& state, Module& module, Value name) {
  name = unwrapped(name);
  if (name.is_string()) module.name = name.text;
  state.heap.put(*module.attributes, "__name__"_name, name.or_else(unknown()));
}

Value read_registry(State& state, const Name* name) {
  const Value found = state.modules->get(name);
  const Module* module = found.module();
  const bool is_of_earlier_question =
      module != nullptr && module->imported_in != 0 && module->imported_in != state.run.number;
  if (found.is_absent() || is_of_earlier_question) {
    // Start-up code, and functions of the standard library, import its modules unseen.
    const bool in_doubt =
        state.unknown_modules.contains(hash_text(before(name->text, '.'))) || is_standard_name(state, name->text);
    if (in_doubt) return found.or_else(unknown()).with(Value::maybe);
    // A package reaches its own modules by name, and whatever imported one for it may not be replayed.
    const bool is_own = module != nullptr && module->top_package() == state.checked_module().top_package();
    return is_own ? found : absent();
  }
  const bool may_be_missing = module != nullptr && module->imported_in != 0 &&
                              module->status == Module::Status::ready && module->certain_in != state.run.number &&
                              state.active.reached_for_certain;
  return may_be_missing ? found.with(Value::maybe) : found;
}

Sequence* sys_list(const State& state, const Name* name) {
  const Value list = state.sys->attributes->get(name);
  return list.is(Kind::list) ? list.sequence : nullptr;
}

bool is_builtin_module(const State& state, std::string_view name) {
  if (name == "_frozen_importlib" || name == "_frozen_importlib_external") return true;
  const auto& builtin = state.world.environment.python.builtin_modules;
  return builtin && builtin->contains(name);
}

bool is_usually_builtin(std::string_view name) {
  constexpr std::string_view in_c =
      " array atexit binascii builtins cmath errno faulthandler fcntl gc grp itertools marshal math mmap posix pwd "
      "pyexpat readline resource select sys syslog termios time unicodedata zlib ";
  return name.starts_with('_') || contains(in_c, " " + std::string(name) + " ");
}

}  // namespace kilter::imports
