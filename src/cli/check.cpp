#include "checks/check.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "cli/command.h"
#include "cli/host.h"
#include "cli/images.h"
#include "cli/options.h"
#include "cli/solving.h"

namespace kilter {
namespace {

constexpr std::string_view examples = R"(Examples:
  kilter check                                check the whole environment
  kilter check train.py notebook.ipynb src/   will these start?
  kilter check -c 'import torch, torchtext'   do these work together, in this order?
  kilter check --require 'numpy<2'            does the environment hold this version?
  kilter check --with numpy==2.3              would installing this break anything?
  kilter check --gpu H100 --driver 550        will it run on that machine?
  kilter check --image oci:app --gpu H100     will that image?
  kilter check --format markdown              write a bug report)";

struct CheckOptions {
  QuestionOptions asked;
  Wishes supposed;
  IndexOptions indexes;
  EnvironmentOptions environment;
  ImageOptions image;
  MachineOptions machine;
  FormatOptions output;
  PolicyOptions policy;
};

bool is_between_packages(const Finding& finding) {
  const bool is_of_layout = finding.code == Code::shadowed_package || finding.code == Code::shadowed_library;
  return finding.severity == Severity::error && !is_of_layout && finding.need && !finding.need->provider.empty();
}

Result<Outcome> report_on(const CheckOptions& options, Host& host, const Inquiry& inquiry) {
  const CheckRequest& request = options.asked.request;
  Result<Report> report = options.asked.is_nothing() ? Report() : check(inquiry, request);
  if (!report) return tl::unexpected(report.error());

  const ExitStatus status = options.policy.judge(*report);
  const Presentation presentation{.environment = inquiry.subject.environment,
                                  .machine = host.machine(),
                                  .elapsed = host.elapsed(),
                                  .verbose = options.output.verbose,
                                  .list_files = request.list_files,
                                  .color = host.shows_color(),
                                  .image = host.image_name()};
  std::string output = render(*report, presentation, options.output.format);
  const bool is_as_installed = host.image_name().empty() && options.supposed.requirements.empty();
  if (options.output.format == Format::text && is_as_installed &&
      std::ranges::any_of(report->findings, is_between_packages)) {
    output += "To find the smallest repair, run `kilter fix` with the same arguments.\n";
  }
  return Outcome{std::move(output), status};
}

Result<Outcome> run_check(CheckOptions& options, Host& host) {
  const Result<const Environment*> opened =
      options.machine.apply(host)
          .and_then([&] { return options.policy.read_project_settings(host); })
          .and_then([&] { return options.asked.read_files(host); })
          .and_then(
              [&] { return options.image.apply(host, options.machine.description, options.asked.request.questions); })
          .and_then([&] { return host.open_environment(options.environment.python); });
  if (!opened) return tl::unexpected(opened.error());
  if (options.supposed.requirements.empty()) return report_on(options, host, host.inquire(host.machine(), **opened));
  if (!host.image_name().empty()) return fail("--with does not go with --image or --root");
  return suppose_installed(host, **opened, options.supposed, options.indexes,
                           [&](const Inquiry& inquiry) { return report_on(options, host, inquiry); });
}

}  // namespace

Command check_command() {
  const auto options = std::make_shared<CheckOptions>();
  Command command{
      .name = "check",
      .summary = "Tell whether code will start, or whether the whole environment is sound",
      .examples = examples,
      .options =
          {
              list_option("--with", "REQ", "Check as if this were installed, and change nothing",
                          options->supposed.requirements),
              flag_option("--list-files", "List the modules and libraries that would load",
                          options->asked.request.list_files),
          },
      .run = [options](Host& host) { return run_check(*options, host); },
  };
  options->asked.add_to(command);
  options->environment.add_to(command);
  options->image.add_to(command);
  options->machine.add_to(command);
  options->output.add_to(command);
  options->policy.add_to(command);
  add_index_options(command, options->indexes);
  return command;
}

}  // namespace kilter
