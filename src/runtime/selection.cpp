#include "runtime/selection.h"

#include <utility>

#include "files/path.h"
#include "loader/link_map.h"
#include "runtime/frameworks.h"
#include "runtime/state.h"

// The orders are those of jax/_src/cloud_tpu_init.py, torch_xla/__init__.py and TensorFlow's
// core/tpu/tpu_api_dlsym_initializer.cc.

namespace kilter {
namespace {

class Selector {
 public:
  Selector(const Tree& tree, const Machine& machine, const Environment& environment, const LibraryCache& libraries)
      : tree_(tree),
        machine_(machine),
        environment_(environment),
        libraries_(libraries),
        hook_(active_hook_state(tree, environment).value_or(HookState())) {}

  [[nodiscard]] RuntimeSelection select(const Distribution& framework, std::string_view module) const {
    RuntimeSelection selection{&framework, module, libtpu_pin(environment_, framework)};
    std::tie(selection.rule, selection.path) = locate(framework, module);
    identify(selection);
    if (const Assignment* assigned = hook_.find(module)) selection.stale = staleness(selection, *assigned);
    selection.fit = judge(selection);
    return selection;
  }

 private:
  [[nodiscard]] bool is_file(std::string_view path) const { return tree_.stat(path).kind == FileKind::file; }

  /// The hook forgets a value that it set in a parent process.
  [[nodiscard]] std::optional<std::string_view> users_variable() const {
    const std::optional<std::string_view> value = machine_.variable("TPU_LIBRARY_PATH");
    return !hook_.folder.empty() && value == machine_.variable("KILTER_TPU_LIBRARY_PATH") ? std::nullopt : value;
  }

  [[nodiscard]] std::string packaged_library() const {
    for (const PathEntry& entry : environment_.search_path) {
      if (is_file(join_path(entry.path, "libtpu/__init__.py"))) return join_path(entry.path, "libtpu/libtpu.so");
    }
    return {};
  }

  [[nodiscard]] std::pair<RuntimeRule, std::string> locate(const Distribution& framework,
                                                           std::string_view module) const {
    const bool is_torch = module == "torch_xla";
    const std::optional<std::string_view> variable = users_variable();
    if (variable && !variable->empty()) {
      std::string path = normal_path(join_path(machine_.working_directory, *variable));
      if (module != "jax" || is_file(path)) return {RuntimeRule::variable, std::move(path)};
    } else if (const Assignment* assigned = hook_.find(module);
               assigned != nullptr && is_file(hook_.path_of(*assigned))) {
      return {RuntimeRule::hook, hook_.path_of(*assigned)};
    }
    // An empty value stops torch_xla's search.
    if (is_torch && variable) return {RuntimeRule::none, {}};
    if (std::string path = join_path(framework.site, "torch_xla/lib/libtpu.so"); is_torch && is_file(path)) {
      return {RuntimeRule::bundled, std::move(path)};
    }
    std::string path = module == "tensorflow" ? join_path(framework.site, "libtpu/libtpu.so") : packaged_library();
    if (!path.empty() && is_file(path)) return {RuntimeRule::package, std::move(path)};
    if (is_torch) return {RuntimeRule::none, {}};
    for (const Candidate& found : LinkMap(libraries_, environment_.python.executable).candidates("libtpu.so")) {
      if (!found.passed_over) return {RuntimeRule::loader, std::string(found.path)};
    }
    return {RuntimeRule::none, {}};
  }

  void identify(RuntimeSelection& selection) const {
    if (selection.path.empty()) return;
    if (const auto owners = environment_.owners(selection.path); !owners.empty()) selection.provider = owners.front();
    if (selection.provider != nullptr && selection.provider->name.starts_with("libtpu")) {
      selection.release = selection.provider->label();
    }
    for (const Assignment& assigned : hook_.assignments) {
      if (hook_.path_of(assigned) == selection.path && !assigned.release.empty()) selection.release = assigned.release;
    }
  }

  [[nodiscard]] std::string staleness(const RuntimeSelection& selection, const Assignment& assigned) const {
    if (!is_file(hook_.path_of(assigned))) return hook_.path_of(assigned) + " is gone";
    const std::optional<Requirement>& pin = selection.pin;
    if (!pin || pin->text() == assigned.pin || meets_pin(assigned.release, *pin)) return {};
    return "it now asks for " + pin->text() + ", and was given " +
           (assigned.release.empty() ? assigned.library : assigned.release);
  }

  static RuntimeFit judge(const RuntimeSelection& selection) {
    if (selection.pin && meets_pin(selection.release, *selection.pin)) return RuntimeFit::pinned;
    if (selection.rule == RuntimeRule::hook && selection.stale.empty()) return RuntimeFit::chosen;
    return selection.pin && !selection.release.empty() ? RuntimeFit::other_release : RuntimeFit::unknown;
  }

  const Tree& tree_;
  const Machine& machine_;
  const Environment& environment_;
  const LibraryCache& libraries_;
  HookState hook_;
};

constexpr std::pair<std::string_view, std::string_view> rule_words[] = {
    {"variable", "TPU_LIBRARY_PATH"},  {"hook", "the hook of `kilter runtime`"}, {"bundled", "its own bundled copy"},
    {"package", "the libtpu package"}, {"loader", "the dynamic loader"},         {"none", "nothing"},
};

}  // namespace

std::vector<RuntimeSelection> select_runtimes(const Tree& tree, const Machine& machine, const Environment& environment,
                                              const LibraryCache& libraries) {
  const Selector selector(tree, machine, environment, libraries);
  std::vector<RuntimeSelection> selections;
  for (const TpuFramework& framework : tpu_frameworks()) {
    if (const Distribution* installed = environment.find_distribution(framework.distribution)) {
      selections.push_back(selector.select(*installed, framework.module));
    }
  }
  return selections;
}

std::string_view name_of(RuntimeRule rule) { return rule_words[static_cast<size_t>(rule)].first; }

std::string_view describe(RuntimeRule rule) { return rule_words[static_cast<size_t>(rule)].second; }

}  // namespace kilter
