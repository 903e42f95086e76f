#include "imports/history.h"

#include "imports/evaluation/state.h"
#include "imports/process.h"

namespace kilter::imports {

std::vector<ModuleHistory> Process::history() const {
  std::vector<const Module*> modules{state_->active.module};
  for (const Module* module : state_->run.modules) {
    if (module != modules.front()) modules.push_back(module);
  }
  tsl::robin_map<const Module*, size_t> places;
  for (const Module* module : modules) places.try_emplace(module, places.size());

  std::vector<ModuleHistory> all;
  for (const Module* module : modules) {
    ModuleHistory history{module->name->text, module->file, module->origin == Module::Origin::builtin,
                          module->status == Module::Status::failed};
    const std::string_view package = history.name.substr(0, history.name.rfind('.'));
    for (const Event& event : module->events) {
      if (event.kind == Event::Kind::load && event.succeeded)
        history.loads.push_back({event.name->text, event.certain});
      const auto place = event.kind == Event::Kind::import ? places.find(event.module) : places.end();
      if (place == places.end() || event.module == module) continue;
      const bool is_own_package = event.module->name->text == package && package != history.name;
      if (!is_own_package) history.imports.push_back({place->second, event.certain});
    }
    all.push_back(std::move(history));
  }
  return all;
}

}  // namespace kilter::imports
