#include "imports/models/system.h"

#include "imports/evaluation/instances.h"
#include "imports/models/catalogue.h"
#include "imports/modules/registry.h"
#include "support/text.h"

namespace kilter::imports {
namespace {

constexpr std::string_view unmodelled_builtins =
    "Ellipsis abs aiter anext ascii bin breakpoint bytearray chr complex copyright credits divmod format hash "
    "help "
    "hex id input license memoryview oct ord pow print round slice sum __build_class__ __builtins__ __cached__";

Module* make_system_module(State& state, const Name* name) {
  Module* module = make_module(state, state.types.module, name);
  module->origin = Module::Origin::builtin;
  module->is_standard = true;
  state.heap.put(*state.modules, name, value_of(module));
  return module;
}

void fill_builtins(State& state) {
  Heap& heap = state.heap;
  for (const std::string_view name : split(unmodelled_builtins, ' '))
    heap.put(*state.builtins, heap.name(name), standard_object());
  if (state.python_minor() >= 11) {
    for (const Name* name : {"ExceptionGroup"_name, "BaseExceptionGroup"_name})
      heap.put(*state.builtins, name, standard_object());
  }
  for (const Name* name :
       {"EncodingWarning"_name, "PythonFinalizationError"_name, "frozendict"_name, "sentinel"_name}) {
    heap.put(*state.builtins, name, unknown(Value::maybe | Value::standard));
  }
  heap.put(*state.builtins, "NotImplemented"_name, marker(Kind::not_implemented));
  const std::string_view optimisation = state.world.machine.variable("PYTHONOPTIMIZE").value_or("");
  heap.put(*state.builtins, "__debug__"_name, boolean(optimisation.empty() || parse_integer(optimisation) == 0));
  Module* builtins = make_system_module(state, "builtins"_name);
  heap.put(*state.builtins, "__name__"_name, string(builtins->name));
  builtins->attributes = state.builtins;
  state.builtins->owner = builtins;
}

/// What the models of `sys`, `platform`, `site` and `sysconfig` are made from.
void describe_installation(State& state) {
  Heap& heap = state.heap;
  const Environment& environment = state.world.environment;
  const PythonInstallation& python = environment.python;
  const auto put = [&](const Name* name, Value value) { heap.put(*state.primitives->attributes, name, value); };
  const auto of_python = [&](Value value) { return state.facts.tag(value, state.python_version); };
  const auto of_platform = [&](std::string_view text) { return state.facts.tag(heap.string(text), state.platform); };

  put("MINOR"_name, of_python(integer(python.minor_version)));
  put("MICRO"_name, python.micro_version ? of_python(integer(*python.micro_version)) : unknown(Value::not_none));
  put("FREE_THREADED"_name, of_python(boolean(python.free_threaded)));
  put("PLATFORM"_name, of_platform("linux"));
  put("SYSTEM"_name, of_platform("Linux"));
  put("ARCHITECTURE"_name, of_platform(python.architecture));
  put("GLIBC"_name,
      state.world.machine.glibc_version.empty() ? unknown() : of_platform(state.world.machine.glibc_version));
  put("EXECUTABLE"_name, heap.string(python.executable));
  put("PREFIX"_name, heap.string(python.prefix));
  put("BASE_PREFIX"_name, heap.string(python.base_prefix));
  put("EXTENSION_SUFFIXES"_name, heap.strings(python.extension_suffixes));
  put("USER_SITE"_name, heap.string(environment.user_site));
  put("USER_SITE_ENABLED"_name, boolean(environment.user_site_enabled));
  const Value builtin =
      python.builtin_modules ? heap.strings(*python.builtin_modules, Kind::tuple) : heap.tuple({string("posix"_name)});
  builtin.sequence->open = !python.builtin_modules;
  put("BUILTIN_MODULES"_name, builtin);

  const Value search_path = heap.list();
  const Value sites = heap.list();
  for (const PathEntry& entry : environment.search_path) {
    heap.append(*search_path.sequence, heap.string(entry.path));
    if (entry.origin == PathOrigin::site || entry.origin == PathOrigin::system_site) {
      heap.append(*sites.sequence, heap.string(entry.path));
    }
  }
  put("SEARCH_PATH"_name, search_path);
  put("SITES"_name, sites);
  put("modules"_name, value_of(state.modules));
  put("environ"_name, value_of(state.variables));
  put("ModuleType"_name, value_of(state.types.module));
  put("FunctionType"_name, value_of(state.types.function));
}

}  // namespace

void reset_variables(State& state) {
  const uint32_t birth = state.variables->birth;
  *state.variables = {};
  state.variables->birth = birth;
  state.variables->role = Dict::Role::variables;
  state.heap.reserve(*state.variables, static_cast<uint32_t>(state.world.machine.variables.size()) + 8);
  for (const auto& [name, value] : state.world.machine.variables) {
    const Name* key = state.heap.name(name);
    state.heap.put(*state.variables, key, state.heap.string(value));
  }
}

void start_system(State& state) {
  state.python_version =
      state.facts.observe(Observation::Kind::platform, "Python", "3." + std::to_string(state.python_minor()));
  state.platform =
      state.facts.observe(Observation::Kind::platform, "Linux", state.world.environment.python.architecture);
  state.last_platform_fact = std::max(state.facts.combine(state.python_version, state.platform),
                                      state.facts.combine(state.platform, state.python_version));
  state.modules = state.heap.make<Dict>();
  state.modules->role = Dict::Role::modules;
  state.modules->open = true;
  state.variables = state.heap.make<Dict>();
  reset_variables(state);
  state.sys = make_system_module(state, "sys"_name);
  state.sys->attributes->open = true;

  add_base_methods(state);
  fill_builtins(state);
  start_models(state);
  describe_installation(state);
  for (const Name* name : {"open"_name, "map"_name, "filter"_name}) {
    state.heap.put(*state.builtins, name, model_member(state, "std_builtins", name));
  }
  state.module_spec = model_member(state, "std_importlib", "ModuleSpec"_name).class_;
  state.file_loader = model_member(state, "std_importlib", "SourceFileLoader"_name).class_;
  state.sys->model = find_model(state, "sys");
  apply_model(state, *state.sys);
  for (const Name* name : {"exit"_name, "quit"_name})
    state.heap.put(*state.builtins, name, state.sys->attributes->get("exit"_hash));
  const auto finder = [&](const Name* name) { return model_member(state, "std_importlib", name); };
  state.heap.put(
      *state.sys->attributes, "meta_path"_name,
      state.heap.list({finder("BuiltinImporter"_name), finder("FrozenImporter"_name), finder("PathFinder"_name)}));
  state.first_search_path = sys_list(state, "path"_name);
}

}  // namespace kilter::imports
