#include <array>
#include <cstdio>
#include <memory>

#include "cli/host.h"
#include "cli/progress.h"
#include "cli/solving.h"
#include "report/display.h"
#include "solve/change/transaction.h"
#include "support/text.h"

namespace kilter {
namespace {

constexpr std::string_view examples = R"(Examples:
  kilter fix                         repair the whole environment
  kilter fix train.py --yes          make this script start, without asking
  kilter fix -c 'import cv2' --dry-run
  kilter fix --undo                  take the last change back, offline)";

struct FixOptions {
  QuestionOptions asked;
  bool agrees = false;
  bool is_dry_run = false;
  bool undoes = false;
  bool breaks_system_packages = false;
  bool json = false;
  bool verbose = false;
  EnvironmentOptions environment;
  MachineOptions machine;
  IndexOptions indexes;
  PolicyOptions policy;
};

Result<Outcome> undo(const FixOptions& options, Host& host, const Environment& environment) {
  return undo_change(environment).and_then([&](const std::optional<std::string>& summary) -> Result<Outcome> {
    if (!summary)
      return fail("kilter has made no change to " + environment.python.prefix + " that is still to be undone");
    Solved undone;
    std::string text = "Took back:\n";
    for (const std::string_view line : split(*summary, '\n'))
      text += "  " + printable(undone.notes.emplace_back(line)) + '\n';
    return Outcome{options.json ? render_json({undone, nullptr, host.machine()}, "undone") : text};
  });
}

bool user_agrees() {
  tell("Make this change? [y/N] ");
  std::array<char, 16> line{};
  const bool is_answered = std::fgets(line.data(), static_cast<int>(line.size()), stdin) != nullptr;
  if (!is_answered) tell("\nThere was no answer; give --yes to go ahead without one.\n");
  const std::string answer = to_lower(trim(line.data()));
  return answer == "y" || answer == "yes";
}

/// The errors in the environment as it now is on the disk.
Result<std::vector<Finding>> check_again(const FixOptions& options, Host& host, const Environment& before) {
  const HostTree tree;
  return open_environment(tree, host.machine(), before.python.executable).and_then([&](const Environment& after) {
    return check(Inquiry(tree, host.machine(), after, host.workers()), options.asked.request).map([&](Report report) {
      if (options.policy.judge(report) == ExitStatus::success) report.findings.clear();
      if (report.findings.empty() && !passes(report, options.policy.strictness))
        report.findings.push_back({.title = "the verdict is undecided"});
      return std::move(report.findings);
    });
  });
}

Result<Outcome> repair(const FixOptions& options, Host& host, const Environment& environment, const Solving& solving) {
  Result<Solved> solved =
      options.asked.is_nothing()
          ? Solved()
          : solve(solving.resolver, solving.goal, &host.inquire(host.machine(), environment), host.workers());
  if (!solved) return tl::unexpected(solved.error());
  const Plan plan = solving.plan(host, *solved, &environment, options.verbose);
  const auto finish = [&](std::string_view outcome, const std::string& text, bool passes) {
    return Outcome{options.json ? render_json(plan, outcome) : text,
                   passes ? ExitStatus::success : ExitStatus::problems_found};
  };
  const std::string shown = render_text(plan);
  if (!solved->is_solved()) return finish("no-solution", shown + "Nothing was changed.\n", false);
  if (solved->change.empty() && solved->left.empty()) return finish("unchanged", "There is nothing to repair.\n", true);
  if (solved->change.empty())
    return finish("unchanged", shown + "No change of packages mends this. Nothing was changed.\n", false);
  if (options.is_dry_run)
    return finish("unchanged", shown + "Nothing was changed. To go ahead, leave out --dry-run.\n", false);

  std::FILE* stream = options.json ? stderr : stdout;
  std::fputs(shown.c_str(), stream);
  std::fflush(stream);
  if (!options.agrees && !user_agrees()) return finish("unchanged", "Nothing was changed.\n", false);
  return apply_change(solving.resolver, environment, solved->change,
                      join(describe_change(solved->change, &environment), "\n"))
      .and_then([&] { return check_again(options, host, environment); })
      .map([&](std::vector<Finding> findings) {
        const bool passes = findings.empty();
        solved->left = std::move(findings);
        const char* verdict = passes ? "Repaired: the check passes." : "Changed, and `kilter check` still fails.";
        return finish("changed",
                      advise_project(host.tree(), host.machine().working_directory, *solved) + verdict +
                          " `kilter fix --undo` takes it back.\n",
                      passes);
      });
}

Result<Outcome> run_fix(FixOptions& options, Host& host) {
  const Result<const Environment*> opened =
      options.machine.apply(host)
          .and_then([&] { return options.policy.read_project_settings(host); })
          .and_then([&] { return options.asked.read_files(host); })
          .and_then([&] { return host.open_environment(options.environment.python); });
  if (!opened) return tl::unexpected(opened.error());
  const Environment& environment = **opened;
  if (options.undoes && options.is_dry_run) return fail("--undo does not go with --dry-run");
  if (options.undoes) return undo(options, host, environment);
  return (options.is_dry_run ? Result<void>() : may_change(host.tree(), environment, options.breaks_system_packages))
      .and_then([&] { return Solving::make(host, &environment, "", {}, options.indexes); })
      .and_then([&](Solving solving) {
        Goal& goal = solving.goal;
        goal.purpose = Goal::Purpose::fix;
        goal.questions = options.asked.request;
        goal.ignored = options.policy.ignored;
        goal.strictness = options.policy.strictness;
        for (const Requirement& required : goal.questions.required) {
          if (required.applies(environment.marker_values()))
            goal.problem.constraints.push_back(required.name + required.specifiers.text());
        }
        return repair(options, host, environment, solving);
      });
}

}  // namespace

Command fix_command() {
  const auto options = std::make_shared<FixOptions>();
  Command command{
      .name = "fix",
      .summary = "Make the smallest change of packages that lets the check pass",
      .examples = examples,
      .run = [options](Host& host) { return run_fix(*options, host); },
  };
  options->asked.add_to(command);
  command.options.insert(
      command.options.end(),
      {flag_option("-y,--yes", "Do not ask first", options->agrees),
       flag_option("--dry-run", "Show the plan, and change nothing", options->is_dry_run),
       flag_option("--undo", "Take back the last fix or install", options->undoes),
       flag_option("--break-system-packages", "Change an externally managed Python", options->breaks_system_packages)});
  options->environment.add_to(command);
  options->machine.add_to(command);
  add_index_options(command, options->indexes);
  command.options.push_back(flag_option("--json", "Print the result as JSON", options->json));
  command.options.push_back(flag_option("-v,--verbose", "Fold no chain or list", options->verbose));
  options->policy.add_to(command);
  return command;
}

}  // namespace kilter
