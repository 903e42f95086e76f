#include <fmt/core.h>

#include <memory>

#include "cli/host.h"
#include "cli/progress.h"
#include "cli/solving.h"
#include "files/changes.h"
#include "files/listing.h"
#include "files/path.h"
#include "report/display.h"
#include "solve/change/runtimes.h"
#include "solve/change/transaction.h"
#include "solve/system_packages.h"
#include "support/text.h"

namespace kilter {
namespace {

constexpr std::string_view examples = R"(Examples:
  kilter install torch torchvision                  the newest that run on this machine's GPU
  kilter install -r pylock.toml                     a lock, with its TPU runtimes
  kilter install torch-xla==2.9                     with the torch and libtpu that fit it
  kilter install torch --torch-backend auto --nightly 20261201
  kilter install opencv-python --system-packages    with the system libraries that it needs)";

struct InstallOptions {
  SolveOptions solving;
  bool is_dry_run = false;
  bool installs_system_packages = false;
  bool breaks_system_packages = false;
  std::vector<std::string> apt_packages;
};

/// A Python that is merely first on PATH is the system's, and not what the user means to change.
bool is_only_a_fallback(const Environment& environment) {
  return environment.chosen_by == "PATH" && environment.python.prefix == environment.python.base_prefix;
}

Result<void> install_in_new_environment(const Solving& solving, const Solved& solved, const std::string& folder) {
  const Resolver& resolver = solving.resolver;
  resolver.say("Creating " + folder);
  const Result<std::string> python = create_environment(resolver, folder);
  if (!python) return tl::unexpected(python.error());
  const HostTree tree;
  const Result<void> installed =
      open_environment(tree, resolver.machine(), *python).and_then([&](const Environment& made) {
        return apply_change(resolver, made, solved.change, join(describe_change(solved.change, nullptr), "\n"));
      });
  if (!installed) std::ignore = remove_path(folder);
  return installed.and_then([&] { return apply_runtimes(resolver, *python, solved.runtimes); });
}

Result<void> install_in(const Environment& environment, const Solving& solving, const Solved& solved) {
  const std::string summary = join(describe_change(solved.change, &environment), "\n");
  return (solved.change.empty() ? Result<void>() : apply_change(solving.resolver, environment, solved.change, summary))
      .and_then([&] { return apply_runtimes(solving.resolver, environment.python.executable, solved.runtimes); });
}

Result<Outcome> install(const InstallOptions& options, Host& host, const Solving& solving,
                        const Environment* existing) {
  const std::string new_folder = join_path(host.machine().working_directory, ".venv");
  if (existing == nullptr && exists(host.tree(), new_folder)) {
    return fail(new_folder + " is there and is no environment; remove it, or give --python");
  }
  const Inquiry* inquiry = existing != nullptr ? &host.inquire(host.machine(), *existing) : nullptr;
  Result<Solved> solved = solve(solving.resolver, solving.goal, inquiry, host.workers());
  if (!solved) return tl::unexpected(solved.error());

  const std::vector<std::string> none;
  const SystemPackages needed(host.tree(), solved->system_libraries);
  SystemPackages wanted(host.tree(), options.installs_system_packages ? solved->system_libraries : none);
  std::ignore = wanted.add(options.apt_packages);
  const bool lacks_libraries = !options.installs_system_packages && !needed.names().empty();
  if (!options.installs_system_packages && !needed.advice().empty()) solved->notes.push_back(needed.advice());

  const Environment blank{.python = solving.resolver.settings().python};
  const Plan plan = solving.plan(host, *solved, existing != nullptr ? existing : &blank, options.solving.verbose);
  const auto finish = [&](std::string_view outcome, const std::string& summary, bool works) {
    return Outcome{options.solving.json ? render_json(plan, outcome) : render_text(plan) + summary,
                   works ? ExitStatus::success : ExitStatus::problems_found};
  };
  if (!solved->is_solved()) return finish("no-solution", "", false);
  if (options.is_dry_run)
    return finish("unchanged", "Nothing was changed. To go ahead, leave out --dry-run.\n", !lacks_libraries);
  if (!wanted.names().empty()) show_progress("Installing the system packages " + join(wanted.names(), " "));
  return wanted.install(host.machine())
      .and_then([&] {
        return existing != nullptr ? install_in(*existing, solving, *solved)
                                   : install_in_new_environment(solving, *solved, new_folder);
      })
      .map([&] {
        const std::string place = printable(existing != nullptr ? existing->python.prefix : new_folder);
        if (solved->change.empty()) return finish("unchanged", place + " has all of it already.\n", !lacks_libraries);
        return finish("changed",
                      fmt::format("Installed in {}, {}.\n", place, solved->is_checked ? "checked" : "not checked"),
                      !lacks_libraries);
      });
}

Result<Outcome> run_install(InstallOptions& options, Host& host) {
  SolveOptions& given = options.solving;
  const Result<const Environment*> opened =
      given.machine.apply(host)
          .and_then([&] { return SystemPackages(host.tree(), {}).add(options.apt_packages); })
          .and_then([&] { return host.open_environment(given.environment.python); });
  if (!opened) return tl::unexpected(opened.error());
  const Environment* existing = is_only_a_fallback(**opened) ? nullptr : *opened;
  if (existing != nullptr && !options.is_dry_run) {
    if (Result<void> may = may_change(host.tree(), *existing, options.breaks_system_packages); !may)
      return tl::unexpected(may.error());
  }
  return given.prepare(host, *opened).and_then([&](Solving solving) -> Result<Outcome> {
    if (existing != nullptr && solving.resolver.settings().python.executable.empty()) {
      return fail(fmt::format("{} has Python {}, not {}; name another environment with --python",
                              existing->python.prefix, python_version(existing->python), given.python_version));
    }
    solving.goal.purpose = Goal::Purpose::install;
    return install(options, host, solving, existing);
  });
}

}  // namespace

Command install_subcommand() {
  const auto options = std::make_shared<InstallOptions>();
  Command command{
      .name = "install",
      .summary = "Install the newest versions that really work, and break nothing",
      .examples = examples,
      .options =
          {
              flag_option("--dry-run", "Show the plan, and change nothing", options->is_dry_run),
              flag_option("--system-packages", "Also install the system libraries that are missing",
                          options->installs_system_packages),
              list_option("--apt-packages", "NAMES", "Also install these system packages", options->apt_packages),
              flag_option("--break-system-packages", "Change an externally managed Python",
                          options->breaks_system_packages),
          },
      .run = [options](Host& host) { return run_install(*options, host); },
  };
  options->solving.add_to(command);
  return command;
}

}  // namespace kilter
