#include "imports/modules/absence.h"
#include "imports/evaluation/items.h"

#include <algorithm>

#include "imports/evaluation/effects.h"
#include "imports/evaluation/statements.h"
#include "imports/modules/importing.h"
#include "imports/modules/spelling.h"
#include "loader/extension_facts.h"
#include "support/embedded.h"
#include "support/search.h"
#include "support/text.h"

namespace kilter::imports {
namespace {

bool extensions_lack(const State& state, const Dict& names, const Name* name) {
  for (const Borrowed* lender = names.borrowed; lender != nullptr; lender = lender->next) {
    if (!extension_lacks_name(state.world.libraries, lender->from->file, name->text)) return false;
  }
  return true;
}

/// The standard library's functions are not followed. They bind constants, and names that they are handed as strings.
bool standard_source_lacks(const State& state, const Module& module, std::string_view name) {
  const bool is_constant =
      std::ranges::none_of(name.substr(0, 2), [](char letter) { return letter >= 'a' && letter <= 'z'; });
  if (is_constant || name.starts_with('_') || module.source == nullptr) return false;
  const std::string text = state.world.sources.text_of(*module.source);
  return !quotes_name(text, name) && !holds_bytes(text, "global " + std::string(name));
}

bool compiled_module_lacks(const State& state, const Module& module, const Name* name) {
  enum Column : uint8_t { owner, member, added, removed };
  static const auto rows = table_rows(embedded_file("compiled_names.tsv"));
  const int minor = state.python_minor();
  return std::ranges::any_of(rows, [&](const auto& row) {
    return row[member] == name->text && row[owner] == module.name->text &&
           (minor < parse_integer(row[added]).value_or(0) || minor >= parse_integer(row[removed]).value_or(minor + 1));
  });
}

/// The module's functions whose text shows that they might bind a name in it.
const std::vector<Function*>& binders_of(State& state, const Module& module) {
  if (const auto known = state.binders.find(&module); known != state.binders.end()) return known->second;
  const std::string text = state.world.sources.text_of(*module.source);
  std::vector<Function*> binders;
  for (const Dict::Entry& entry : module.attributes->entries()) {
    Function* function = entry.value.is(Kind::function) ? entry.value.function : nullptr;
    if (function == nullptr || function->source != module.source || function->is_lambda()) continue;
    const syntax::DeferredBody& place = *(*function->node)[4].deferred;
    const std::string_view body =
        std::string_view(text).substr(std::min<size_t>(place.begin, text.size()), place.end - place.begin);
    const bool may_bind =
        holds_bytes(body, "global") || holds_bytes(body, "setattr(") || holds_bytes(body, "sys.modules");
    if (may_bind && function->name()->hash != "__getattr__"_hash) binders.push_back(function);
  }
  return state.binders[&module] = std::move(binders);
}

/// C code, or a callback that was handed to unknown code, may have called a function that seems never to have run.
bool uncalled_function_binds(State& state, const Module& module, const Name* name) {
  const std::vector<Function*> binders = binders_of(state, module);
  return std::ranges::any_of(binders, [&](Function* function) {
    if (function->profile->calls > 0) return false;
    const Effects& effects = effects_of(state, *function);
    const auto is_name = [&](const Name* variable) { return *variable == *name; };
    return effects.writes_own_module || effects.writes_other_module ||
           std::ranges::any_of(effects.outer_variables, is_name);
  });
}

}  // namespace

bool quotes_name(std::string_view text, std::string_view name) {
  const std::string word(name);
  return holds_bytes(text, "'" + word + "'") || holds_bytes(text, '"' + word + '"');
}

bool is_not_bound_yet(const State& state, const Module& module, const Name* name) {
  const bool is_exact = module.status == Module::Status::running && module.source != nullptr && !module.is_standard &&
                        module.attributes->complete() && module.attributes->get(name).is_absent();
  if (!is_exact || !state.certain() || state.stray_attributes.contains(name->hash)) return false;
  // A function may have been entered at another time than in the model, and a handler may rely on a later attempt.
  const Frame* waiting = nullptr;
  for (const Frame* frame = state.frame; frame->caller != nullptr; frame = frame->caller) {
    if (frame->kind != Frame::Kind::module || frame->tries > 0) return false;
    if (frame->globals == module.attributes) waiting = frame;
  }
  if (waiting == nullptr) return false;
  bool is_bound_later = false;
  for (const syntax::Node& statement : module.source->parsed.block.children()) {
    if (statement.offset <= waiting->offset) continue;
    for_each_bound_name(statement, [&](const Name* bound) { is_bound_later |= *bound == *name; });
  }
  return is_bound_later;
}

bool proves_absence(State& state, const Module& module, const Name* name) {
  // Python normalises identifiers to NFKC, so another spelling may be the same name.
  if (!is_ascii(name->text)) return false;
  if (module.is_standard && module.source == nullptr)
    return compiled_module_lacks(state, module, name) && !state.stray_attributes.contains(name->hash);
  if (module.attributes->open) return is_spelt_nowhere(state, module, name);
  // A package's cycles are too easy to get wrong. The user's file that imports its own name is the usual accident.
  const bool is_settled = module.status == Module::Status::ready || module.is_users;
  const bool has_file = module.source != nullptr || module.origin == Module::Origin::namespace_ ||
                        module.origin == Module::Origin::extension;
  if (!is_settled || !has_file || state.stray_attributes.contains(name->hash)) return false;
  if (name->text.starts_with("__") && name->hash != "__version__"_hash && name->hash != "__all__"_hash &&
      name->hash != "__path__"_hash) {
    return false;
  }
  const bool is_package = module.attributes->find("__path__"_hash) != nullptr;
  if (is_package && module_file_exists(state, std::string(module.name->text).append(".").append(name->text)))
    return false;
  if (module.is_standard)
    return module.attributes->borrowed == nullptr && standard_source_lacks(state, module, name->text);
  if (module.source != nullptr && uncalled_function_binds(state, module, name)) return false;
  if (extensions_lack(state, *module.attributes, name) || is_spelt_nowhere(state, module, name)) return true;
  return name->text.starts_with('_') && is_stale_extension(state, module) &&
         !extension_has_string(state.world.libraries, module.file, name->text);
}

}  // namespace kilter::imports
