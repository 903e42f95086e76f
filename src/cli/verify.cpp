#include "checks/accelerators/verify.h"

#include <memory>

#include "cli/command.h"
#include "cli/host.h"
#include "cli/options.h"
#include "support/text.h"

namespace kilter {
namespace {

constexpr std::string_view examples = R"(Examples:
  kilter verify                        run every installed framework
  kilter verify jax --time-limit 300   only JAX, with more time

Unlike `kilter check`, this executes the environment's code.)";

struct VerifyOptions {
  std::vector<std::string> modules;
  std::chrono::seconds time_limit{120};
  EnvironmentOptions environment;
  FormatOptions output;
  PolicyOptions policy;
};

auto take_time_limit(VerifyOptions& options) {
  return [&options](const std::string& text) -> Result<void> {
    constexpr long long day = 86'400;
    const long long seconds = parse_integer(text).value_or(0);
    if (seconds < 1 || seconds > day) return fail("'" + text + "' is not a whole number of seconds from 1 to 86400");
    options.time_limit = std::chrono::seconds(seconds);
    return {};
  };
}

Result<Outcome> run_verify(VerifyOptions& options, Host& host) {
  const Result<const Environment*> opened = options.policy.read_project_settings(host).and_then(
      [&] { return host.open_environment(options.environment.python); });
  if (!opened) return tl::unexpected(opened.error());
  Result<Verification> verified = verify(host.inquire(host.machine(), **opened), options.modules, options.time_limit);
  if (!verified) return tl::unexpected(verified.error());

  const ExitStatus status = options.policy.judge(verified->report);
  const Presentation presentation{.environment = **opened,
                                  .machine = host.machine(),
                                  .elapsed = host.elapsed(),
                                  .verbose = options.output.verbose,
                                  .color = host.shows_color(),
                                  .trials = verified->trials};
  return Outcome{render(verified->report, presentation, options.output.format), status};
}

}  // namespace

Command verify_command() {
  const auto options = std::make_shared<VerifyOptions>();
  Command command{
      .name = "verify",
      .summary = "Really import each framework, and compute on each device",
      .examples = examples,
      .options = {list_option("FRAMEWORK", "", "Only this one, such as torch or jax", options->modules),
                  {"--time-limit", "SECONDS", "Stop a framework after this long (120)", take_time_limit(*options)}},
      .run = [options](Host& host) { return run_verify(*options, host); },
  };
  options->environment.add_to(command);
  options->output.add_to(command);
  options->policy.add_to(command);
  return command;
}

}  // namespace kilter
