#include "runtime/uv.h"

#include "environment/programs.h"
#include "files/path.h"
#include "support/logins.h"
#include "support/text.h"

namespace kilter {
namespace {

std::string as_one_line(std::string_view message) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(message, '\n')) {
    if (!trim(line).empty()) lines.emplace_back(trim(line));
  }
  return join(lines, " ");
}

}  // namespace

std::optional<std::string> find_uv(const Tree& tree, const Machine& machine) {
  std::string beside = join_path(parent_path(tree.real_path("/proc/self/exe")), "uv");
  return is_program(tree, beside) ? std::move(beside) : find_on_path(tree, machine, "uv");
}

Result<ChildResult> launch_uv(const Tree& tree, const Machine& machine, std::vector<std::string> arguments) {
  const std::optional<std::string> uv = find_uv(tree, machine);
  if (!uv) return fail("uv is neither beside kilter nor on PATH; install it with `pip install uv`");
  arguments.insert(arguments.begin(), {*uv, "--color=never"});
  return run_child({std::move(arguments), machine.variables});
}

Error uv_complaint(const ChildResult& result) {
  const std::string complaint = without_logins(as_one_line(result.errors));
  return {complaint.empty() ? "uv failed without a message" : "uv says: " + complaint};
}

Result<std::string> run_uv(const Tree& tree, const Machine& machine, std::vector<std::string> arguments) {
  Result<ChildResult> result = launch_uv(tree, machine, std::move(arguments));
  if (!result) return tl::unexpected(result.error());
  if (!result->succeeded()) return tl::unexpected(uv_complaint(*result));
  return std::move(result->output);
}

}  // namespace kilter
