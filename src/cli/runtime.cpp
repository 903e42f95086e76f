#include <algorithm>
#include <memory>

#include "cli/command.h"
#include "cli/host.h"
#include "cli/options.h"
#include "cli/progress.h"
#include "files/path.h"
#include "report/runtimes.h"
#include "runtime/hook.h"

namespace kilter {
namespace {

constexpr std::string_view examples = R"(Examples:
  kilter runtime add jax torch-xla                 give each the libtpu that it pins
  kilter runtime add --shared jax torch-xla        one libtpu, to use both in one process
  kilter runtime add jax --library ./libtpu.so     use this file
  kilter runtime list                              which libtpu does each framework open?
  kilter runtime remove                            undo it all)";

struct RuntimeOptions {
  std::string action;
  AddRequest request;
  EnvironmentOptions environment;
  bool json = false;
};

Result<void> take_action(RuntimeOptions& options, const std::string& word) {
  if (word != "add" && word != "list" && word != "remove") return fail("'" + word + "' is not add, list or remove");
  options.action = word;
  return {};
}

Result<void> take_word(RuntimeOptions& options, const std::string& word) {
  if (options.action.empty()) return take_action(options, word);
  return parse_tpu_framework(word).map([&](const TpuFramework& framework) {
    std::vector<TpuFramework>& named = options.request.frameworks;
    if (std::ranges::count(named, framework.module, &TpuFramework::module) == 0) named.push_back(framework);
  });
}

Option index_option(std::string_view names, std::string_view help, AddRequest& request) {
  return {names, "URL", help, [&request, names](const std::string& value) -> Result<void> {
            request.index_options.push_back(std::string(names.substr(names.find("--"))) + "=" + value);
            return {};
          }};
}

Result<void> validate(const RuntimeOptions& options) {
  const AddRequest& request = options.request;
  if (options.action.empty()) return fail("say add, list or remove; see `kilter runtime --help`");
  if (options.action != "add" && (request.shared || !request.library.empty() || !request.index_options.empty())) {
    return fail("--shared, --library and the index options go only with `runtime add`");
  }
  if (options.action == "list" && !request.frameworks.empty()) return fail("`runtime list` takes no framework");
  return {};
}

Result<void> add(AddRequest request, Host& host, const Environment& environment) {
  if (request.frameworks.empty()) {
    std::ranges::copy_if(tpu_frameworks(), std::back_inserter(request.frameworks),
                         [&](const TpuFramework& one) { return environment.find_distribution(one.distribution); });
  }
  if (request.frameworks.empty())
    return fail(environment.python.prefix + " has no jax, torch-xla or tensorflow-tpu; install one first");
  if (!request.library.empty()) {
    request.library = normal_path(join_path(host.machine().working_directory, request.library));
  }
  request.on_install = [](const std::string& pin) { show_progress("Installing " + pin); };
  return add_runtimes(host.tree(), host.machine(), environment, request).map([](const HookState&) {});
}

Result<Outcome> list(const RuntimeOptions& options, Host& host, const Environment& chosen) {
  // The host's tree does not see what has just changed.
  const HostTree tree;
  Result<Environment> environment = open_environment(tree, host.machine(), chosen.python.executable);
  if (!environment) return tl::unexpected(environment.error());
  environment->chosen_by = chosen.chosen_by;
  const Result<HookState> state = active_hook_state(tree, *environment);
  if (!state) return tl::unexpected(state.error());
  Workers none(0);
  const std::vector<RuntimeSelection> selections =
      select_runtimes(tree, host.machine(), *environment, LibraryCache(tree, host.machine(), none));
  const auto render = options.json ? render_runtimes_json : render_runtimes_text;
  return Outcome{render(selections, *state, {*environment, host.machine()})};
}

Result<Outcome> run_runtime(const RuntimeOptions& options, Host& host) {
  const Result<const Environment*> opened =
      validate(options).and_then([&] { return host.open_environment(options.environment.python); });
  if (!opened) return tl::unexpected(opened.error());
  const Environment& environment = **opened;
  Result<void> changed;
  if (options.action == "add") changed = add(options.request, host, environment);
  if (options.action == "remove") {
    changed = remove_runtimes(host.tree(), environment, options.request.frameworks).map([](bool removed) {
      if (!removed) show_progress("There was nothing to remove");
    });
  }
  return changed.and_then([&] { return list(options, host, environment); });
}

}  // namespace

Command runtime_command() {
  const auto options = std::make_shared<RuntimeOptions>();
  AddRequest& request = options->request;
  Command command{
      .name = "runtime",
      .summary = "Give each TPU framework its own libtpu, or one that all can share",
      .examples = examples,
      .options =
          {
              {"ACTION", "", "add, list or remove; then jax, torch-xla or tensorflow-tpu, or none for all",
               [&words = *options](const std::string& word) { return take_word(words, word); }},
              flag_option("--shared", "Give them all one runtime", request.shared),
              value_option("--library", "PATH", "Use this file, and install nothing", request.library),
              index_option("--index-url", "Install from this index", request),
              index_option("--extra-index-url", "Also look in this index", request),
              index_option("-f,--find-links", "Also look in this page or folder", request),
              flag_option("--json", "Print the state as JSON", options->json),
          },
      .run = [options](Host& host) { return run_runtime(*options, host); },
  };
  options->environment.add_to(command);
  return command;
}

}  // namespace kilter
