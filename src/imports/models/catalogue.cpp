#include "imports/models/catalogue.h"

#include "imports/modules/importing.h"
#include "imports/modules/registry.h"
#include "imports/modules/running.h"
#include "support/embedded.h"
#include "support/scoped.h"

namespace kilter::imports {
namespace {

Module& load_model(State& state, std::string_view name) {
  if (const auto loaded = state.models.find(hash_text(name)); loaded != state.models.end()) return *loaded->second;
  Module& model = *make_module(state, state.types.module, state.heap.name(name));
  state.models[model.name->hash] = &model;
  const Scoped active(state.active, {.module = state.active.module, .reached_for_certain = state.certain()});
  run_source(state, model, state.world.sources.model(name));
  return model;
}

/// `*.packaging.version` stands for that module in any vendored copy.
std::string_view model_name(const State& state, std::string_view module) {
  auto found = state.model_names.find(hash_text(module));
  if (const size_t last = module.rfind('.'); found == state.model_names.end() && last != std::string_view::npos) {
    const size_t before_last = module.rfind('.', last - 1);
    if (before_last != std::string_view::npos) found = state.model_names.find(~hash_text(module.substr(before_last)));
  }
  return found != state.model_names.end() ? found->second : std::string_view();
}

}  // namespace

void start_models(State& state) {
  static const auto rows = table_rows(embedded_file("models.tsv"));
  for (const auto& row : rows) {
    state.model_names[row[0].starts_with('*') ? ~hash_text(row[0].substr(1)) : hash_text(row[0])] = row[1];
  }
  state.primitives = make_module(state, state.types.module, "_kilter"_name);
  state.primitives->is_standard = state.primitives->attributes->open = true;
  const auto add = [&](Dict& names, std::span<const Native> natives) {
    for (const Native& native : natives) state.heap.put(names, &native.name, value_of(&native));
  };
  for (const auto natives : {builtin_functions(), iteration_functions()}) add(*state.builtins, natives);
  for (const auto natives : {object_primitives(), file_primitives(), import_primitives(), package_primitives(),
                             regex_primitives(), json_primitives()}) {
    add(*state.primitives->attributes, natives);
  }
}

const Dict* find_model(State& state, std::string_view module) {
  const std::string_view name = model_name(state, module);
  if (name.empty()) return nullptr;
  const Dict& definitions = *load_model(state, name).attributes;
  const Value exported = definitions.get("__all__"_hash);
  if (!exported.is(Kind::list)) return nullptr;
  Dict* replacements = state.heap.make<Dict>();
  for (const Value key : exported.sequence->items()) state.heap.put(*replacements, key.text, definitions.get(key.text));
  return replacements;
}

void apply_model(State& state, Module& module) {
  // A user's file that only shares a name with a modelled module keeps its own definitions.
  if (module.model == nullptr || module.is_users) return;
  Dict& names = *module.attributes;
  for (const Dict::Entry& entry : module.model->entries()) {
    const bool has_name = !names.get(entry.hash).is_absent() || !names.complete();
    // An unknown stands for a name that compiled code may add.
    if (has_name || entry.value.is_unknown())
      state.heap.put(names, entry.hash, entry.key, has_name ? entry.value : unknown(Value::maybe));
  }
}

Value model_member(State& state, std::string_view model, const Name* name) {
  return load_model(state, model).attributes->get(name).or_else(unknown());
}

}  // namespace kilter::imports
