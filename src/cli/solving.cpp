#include "cli/solving.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/host.h"
#include "cli/progress.h"
#include "environment/programs.h"
#include "machine/description.h"
#include "support/text.h"

namespace kilter {
namespace {

Result<PythonInstallation> python_to_solve_for(const Environment* environment, const std::string& text,
                                               const Machine& machine) {
  if (text.empty()) return environment->python;
  const std::optional<Version> version = Version::parse(text);
  if (!version || version->part(0) != 3 || version->part(1) < 7 || version->part(1) > 99) {
    return fail("--python-version takes a version from 3.7 on, such as 3.12, not " + text);
  }
  PythonInstallation python{.minor_version = static_cast<int>(version->part(1)), .architecture = machine.architecture};
  if (version->release.size() > 2) python.micro_version = static_cast<int>(version->part(2));
  const bool is_same = environment != nullptr && environment->python.minor_version == python.minor_version &&
                       (!python.micro_version || environment->python.micro_version == python.micro_version);
  if (is_same) python.executable = environment->python.executable;
  return python;
}

std::string short_version(const Resolver& resolver) {
  return fmt::format("3.{}", resolver.settings().python.minor_version);
}

}  // namespace

void add_index_options(Command& command, IndexOptions& indexes) {
  command.options.insert(
      command.options.end(),
      {list_option("--index", "URL", "Look in this index first", indexes.indexes),
       value_option("-i,--default-index,--index-url", "URL", "Use this in place of the default index",
                    indexes.default_index),
       list_option("--extra-index-url", "URL", "Also look in this index", indexes.extra_index_urls),
       list_option("-f,--find-links", "URL", "Also look in this page or folder", indexes.find_links),
       flag_option("--no-index", "Ask no index", indexes.no_index),
       value_option("--index-strategy", "NAME", "As in uv, for a package on several indexes", indexes.index_strategy),
       value_option("--torch-backend", "NAME", "Use PyTorch's index: auto, cpu, cu126 and so on",
                    indexes.torch_backend),
       value_option("--exclude-newer", "DATE", "Take nothing published after this day", indexes.exclude_newer),
       value_option("--prerelease", "POLICY", "As in uv, such as allow", indexes.prerelease),
       flag_option("--offline", "Use only what is cached", indexes.offline)});
}

Result<Solving> Solving::make(Host& host, const Environment* environment, const std::string& python_version,
                              const Wishes& wishes, IndexOptions indexes) {
  const Tree& tree = host.tree();
  const Machine& machine = host.machine();
  const Result<PythonInstallation> python = python_to_solve_for(environment, python_version, machine);
  if (!python) return tl::unexpected(python.error());
  Result<Goal> goal = read_goal(tree, machine, lock_target(*python, machine), wishes, indexes);
  if (!goal) return tl::unexpected(goal.error());
  // An environment's own interpreter would run its .pth files.
  const std::string interpreter = environment != nullptr ? tree.real_path(environment->python.executable)
                                                         : find_on_path(tree, machine, "python3").value_or("3");
  const Resolver::Settings settings{interpreter, environment != nullptr ? environment->python.prefix : "/", *python,
                                    indexes, show_progress};
  return Resolver::make(tree, machine, settings).map([&](Resolver resolver) {
    return Solving{std::move(resolver), std::move(*goal)};
  });
}

Plan Solving::plan(Host& host, const Solved& solved, const Environment* environment, bool verbose) const {
  return {solved, environment, host.machine(), short_version(resolver), verbose, host.shows_color()};
}

Lock Solving::lock(const Solved& solved) const {
  Lock lock{solved.releases, solved.runtimes, short_version(resolver), solved.is_checked, {}, goal.index_lines};
  lock.comments = {
      fmt::format("Locked by kilter for Python {} on {}.", lock.python_version, summarize_machine(resolver.machine())),
      solved.is_checked ? "The wheels were installed aside and checked."
                        : "Quick: parts of the wheels were read, and nothing was installed or checked."};
  std::ranges::transform(solved.reasons, std::back_inserter(lock.comments), describe_reason);
  std::ranges::copy(solved.notes, std::back_inserter(lock.comments));
  return lock;
}

Result<Outcome> suppose_installed(Host& host, const Environment& environment, const Wishes& wishes,
                                  const IndexOptions& indexes, FunctionRef<Result<Outcome>(const Inquiry&)> use) {
  Result<Solving> solving = Solving::make(host, &environment, "", wishes, indexes);
  if (!solving) return tl::unexpected(solving.error());
  // `check` runs no package's code.
  solving->goal.problem.building = Building::never;
  const Result<Solved> solved = solve_blindly(solving->resolver, solving->goal, environment);
  if (!solved) return tl::unexpected(solved.error());
  if (!solved->is_solved()) return fail("that cannot be installed from wheels; " + join(solved->refusal, " "));
  for (const std::string& line : describe_change(solved->change, &environment)) show_progress("Supposing: " + line);
  return Rehearsal::make(solving->resolver, host.machine(), environment, solved->change)
      .and_then([&](const auto& rehearsal) {
        return use(Inquiry(rehearsal->tree(), host.machine(), rehearsal->environment(), host.workers()));
      });
}

void SolveOptions::add_to(Command& command) {
  const auto take_word = [this](const std::string& word) -> Result<void> {
    // No package is named by a date.
    const bool is_day = nightly && nightly->empty() && parse_integer(replace_all(word, "-", ""));
    if (is_day) nightly = word;
    if (!is_day) wishes.requirements.push_back(word);
    return {};
  };
  const auto take_nightly = [this](const std::string&) -> Result<void> {
    nightly = "";
    return {};
  };
  command.options.insert(
      command.options.begin(),
      {{"REQ", "", "A requirement, such as torch or 'jax[cuda12]>=0.6'", take_word},
       list_option("-r,--requirements", "FILE", "Take those of a requirements file, pyproject.toml or lock",
                   wishes.files),
       list_option("--extra", "NAME", "Also take this extra of the pyproject.toml", wishes.extras),
       list_option("--constraints", "FILE", "Keep within the versions in this file", wishes.constraint_files),
       {"--nightly", "", "Take nightlies of one day: the latest, or a YYYYMMDD that follows", take_nightly},
       flag_option("--quick", "Only read parts of the wheels, and check nothing", is_quick),
       value_option("--python-version", "VERSION", "Solve for this Python, such as 3.12", python_version)});
  environment.add_to(command);
  machine.add_to(command);
  add_index_options(command, indexes);
  command.options.push_back(flag_option("--json", "Print the result as JSON", json));
  command.options.push_back(flag_option("-v,--verbose", "Fold nothing, and show uv's own proof", verbose));
  policy.add_ignore_to(command);
}

Result<Solving> SolveOptions::prepare(Host& host, const Environment* chosen) {
  if (wishes.requirements.empty() && wishes.files.empty()) return fail("name a package, or give -r FILE");
  return policy.read_project_settings(host)
      .and_then([&] { return Solving::make(host, chosen, python_version, wishes, indexes); })
      .map([&](Solving solving) {
        solving.goal.is_quick = is_quick;
        solving.goal.nightly = nightly;
        solving.goal.ignored = policy.ignored;
        return solving;
      });
}

}  // namespace kilter
