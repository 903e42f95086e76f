#include <memory>

#include "checks/preflight.h"
#include "cli/command.h"
#include "cli/host.h"
#include "cli/options.h"
#include "cli/progress.h"
#include "environment/programs.h"
#include "files/path.h"
#include "report/display.h"
#include "support/subprocess.h"
#include "support/text.h"

namespace kilter {
namespace {

constexpr std::string_view examples = R"help(Examples:
  kilter run -- python train.py --epochs 3
  kilter run -- torchrun --nproc-per-node 8 train.py
  eval "$(kilter run --print-env -- python train.py)"

Exit status: the command's own; or 1 if the check stopped it, 2 if kilter could not do its job.)help";

struct RunOptions {
  std::vector<std::string> command;
  bool print_variables = false;
  EnvironmentOptions environment;
  MachineOptions machine;
  PolicyOptions policy;
};

/// Finds the command as a shell would with `environment` active, and puts that on PATH if it was not.
Result<std::string> find_command(const Tree& tree, const std::string& name, const Environment* environment,
                                 Machine& machine) {
  if (contains(name, "/")) {
    std::string path = normal_path(join_path(machine.working_directory, name));
    return is_program(tree, path) ? Result<std::string>(std::move(path)) : fail(name + " is not an executable file");
  }
  const std::optional<std::string> found = find_on_path(tree, machine, name);
  if (environment != nullptr) {
    const std::string folder(parent_path(environment->python.executable));
    std::string own = join_path(folder, name);
    // The system's folder is on PATH already, where the user put it.
    const bool comes_first = environment->chosen_by != "PATH" || (found && contains(*found, "/shims/"));
    if (comes_first && is_program(tree, own) && found != own) {
      machine.variables["PATH"] = folder + ":" + std::string(machine.variable("PATH").value_or("/bin:/usr/bin"));
      return own;
    }
  }
  return found ? Result<std::string>(*found) : fail(name + " is not on PATH");
}

/// Shell commands that turn one set of variables into the other.
std::vector<std::string> changes_between(const Variables& before, const Variables& after) {
  std::vector<std::string> lines;
  for (const auto& [name, value] : before) {
    if (!after.contains(name)) lines.push_back("unset " + shell_quote(name));
  }
  for (const auto& [name, value] : after) {
    const auto old = before.find(name);
    if (old == before.end() || old->second != value) lines.push_back("export " + name + "=" + shell_quote(value));
  }
  return lines;
}

Result<void> show(const Report& report, const Invocation& invocation, const Machine& machine, Host& host) {
  if (report.findings.empty() && overall_verdict(report) == Verdict::ok) return {};
  return open_environment(host.tree(), machine, invocation.interpreter).map([&](Environment environment) {
    environment.chosen_by = "the command";
    tell(render_text(report, {.environment = environment, .machine = machine, .elapsed = host.elapsed()}));
  });
}

Result<Preflight> prepare(const RunOptions& options, Host& host, const Machine& machine, const std::string& program,
                          const Environment* environment) {
  Invocation invocation = read_invocation(host.tree(), machine, program, std::span(options.command).subspan(1));
  if (invocation.targets.empty()) {
    const std::string reason = "cannot tell which Python code " + printable(options.command[0]) + " will run";
    if (options.policy.strictness == Strictness::strict) return fail(reason);
    tell("kilter: " + reason + ", so nothing was checked\n");
  }
  if (invocation.interpreter.empty()) {
    if (environment == nullptr) return Preflight{.passes = true, .variables = machine.variables};
    invocation.interpreter = environment->python.executable;
  }
  Result<Preflight> result =
      preflight(host.tree(), machine, host.workers(), {invocation, options.policy.ignored, options.policy.strictness});
  if (!result) return result;
  return show(result->report, invocation, machine, host).map([&] { return std::move(*result); });
}

Result<Outcome> run(RunOptions& options, Host& host) {
  if (options.command.empty()) return fail("give a command after --, as in `kilter run -- python train.py`");
  const Result<void> read =
      options.machine.apply(host).and_then([&] { return options.policy.read_project_settings(host); });
  if (!read) return tl::unexpected(read.error());
  // The command may name an interpreter of its own, so only an environment that was asked for has to be there.
  const Result<const Environment*> opened = host.open_environment(options.environment.python);
  if (!opened && !options.environment.python.empty()) return tl::unexpected(opened.error());
  const Environment* environment = opened.value_or(nullptr);

  Machine machine = host.machine();
  const Result<std::string> program = find_command(host.tree(), options.command[0], environment, machine);
  if (!program) return tl::unexpected(program.error());
  const Result<Preflight> ready = prepare(options, host, machine, *program, environment);
  if (!ready) return tl::unexpected(ready.error());
  if (!ready->passes) return Outcome{"", ExitStatus::problems_found};

  if (options.print_variables) {
    const std::vector<std::string> lines = changes_between(host.machine().variables, ready->variables);
    return Outcome{lines.empty() ? "" : join(lines, "\n") + '\n'};
  }
  for (const std::string& line : changes_between(machine.variables, ready->variables)) {
    tell("kilter: " + printable(line) + '\n');
  }
  Launch launch{options.command, ready->variables};
  launch.arguments[0] = *program;
  return tl::unexpected(become(launch));
}

}  // namespace

Command run_command() {
  const auto options = std::make_shared<RunOptions>();
  Command command{
      .name = "run",
      .summary = "Check a command, set the variables that it needs, and run it",
      .examples = examples,
      .options =
          {
              {"COMMAND", "", "After --: Python with a script, -c or -m, or a console script",
               [](const std::string&) -> Result<void> { return fail("put -- before the command"); }},
              flag_option("--print-env", "Print the variables for a shell, and run nothing", options->print_variables),
          },
      .run = [options](Host& host) { return run(*options, host); },
      .after_dashes = &options->command,
  };
  options->environment.add_to(command);
  options->machine.add_to(command);
  options->policy.add_to(command);
  return command;
}

}  // namespace kilter
