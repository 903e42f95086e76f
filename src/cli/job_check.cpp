#include "cli/job_check.h"

#include <algorithm>

#include "checks/inquiry.h"
#include "checks/preflight.h"
#include "cli/host.h"
#include "cli/progress.h"
#include "environment/programs.h"
#include "files/path.h"
#include "image/image.h"
#include "support/text.h"

namespace kilter {
namespace {

/// What `command` would have Python run, as far as that is in the image.
Invocation invocation_in(const Tree& tree, const Machine& machine, std::span<const std::string> command) {
  if (command.empty()) return {};
  const std::optional<std::string> program = contains(command[0], "/")
                                                 ? normal_path(join_path(machine.working_directory, command[0]))
                                                 : find_on_path(tree, machine, command[0]);
  Invocation invocation = program ? read_invocation(tree, machine, *program, command.subspan(1)) : Invocation();
  // A script may come from a volume.
  const auto is_elsewhere = [&](const Invocation::Target& target) {
    return target.kind == Invocation::Target::Kind::script &&
           tree.stat(normal_path(join_path(machine.working_directory, target.text))).kind == FileKind::missing;
  };
  if (std::ranges::any_of(invocation.targets, is_elsewhere)) invocation.targets.clear();
  return invocation;
}

/// `interpreter` is for a command that leads to none.
Result<Outcome> check_in(Host& host, const Tree& tree, Machine machine, const std::string& interpreter,
                         const ImageCheck& request) {
  for (const auto& [name, value] : request.variables) machine.variables[name] = value;
  const Invocation invocation = invocation_in(tree, machine, request.command);
  machine.variables = invocation.as_variables(machine.variables);

  Result<Environment> environment =
      open_environment(tree, machine, invocation.interpreter.empty() ? interpreter : invocation.interpreter);
  if (!environment)
    return fail((request.reference.empty() ? "" : request.reference + ": ") + environment.error().message);
  if (environment->chosen_by == "--python") environment->chosen_by = "the command";
  const Inquiry inquiry(tree, machine, *environment, host.workers());
  return check(inquiry, request_for(invocation)).map([&](Report report) {
    const ExitStatus status = request.policy.judge(report);
    const Presentation presentation{
        .environment = *environment, .machine = machine, .elapsed = host.elapsed(), .image = request.reference};
    return Outcome{render_text(report, presentation), status};
  });
}

}  // namespace

Result<Outcome> check_image(Host& host, const ImageCheck& request) {
  const Result<Image> image = Image::open(host.tree(), host.machine(), request.reference, request.hardware.architecture,
                                          show_progress_on_terminal);
  if (!image) return tl::unexpected(image.error());
  return check_in(host, image->tree(), image->machine_on(request.hardware), image->own_interpreter(), request);
}

Result<Outcome> check_environment(Host& host, const std::string& interpreter, const ImageCheck& request) {
  Machine machine = request.hardware;
  machine.variables["PATH"].insert(0, std::string(parent_path(interpreter)) + ':');
  return check_in(host, host.tree(), std::move(machine), interpreter, request);
}

}  // namespace kilter
