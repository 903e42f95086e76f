#include "environment/advice.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "files/path.h"
#include "support/text.h"

namespace kilter {
namespace {

std::string pip_command(const Environment& environment, std::string_view action) {
  const std::string python = shell_quote(environment.python.executable);
  if (environment.kind == EnvironmentKind::uv) return std::string("uv pip ").append(action) + " --python " + python;
  return (python + " -m pip ").append(action);
}

std::string with_arguments(std::string command, std::span<const std::string> arguments) {
  for (const std::string& argument : arguments) command.append(" ").append(shell_quote(argument));
  return command;
}

}  // namespace

std::string install_command(const Environment& environment, std::span<const std::string> requirements,
                            InstallMode mode) {
  const bool is_uv = environment.kind == EnvironmentKind::uv;
  std::string command = pip_command(environment, "install");
  if (mode == InstallMode::upgrade) command += " --upgrade";
  if (mode == InstallMode::reinstall) command += is_uv ? " --reinstall --no-deps" : " --force-reinstall --no-deps";
  return with_arguments(command, requirements);
}

std::string uninstall_command(const Environment& environment, std::span<const std::string> names) {
  const bool is_uv = environment.kind == EnvironmentKind::uv;
  return with_arguments(pip_command(environment, "uninstall") + (is_uv ? "" : " -y"), names);
}

std::string reinstall_command(const Environment& environment, const Distribution& distribution) {
  if (distribution.is_from_conda()) {
    const std::string_view record = base_name(distribution.conda_record);
    std::string package(record.substr(0, record.rfind('-')));
    package.replace(package.rfind('-'), 1, 1, '=');
    const std::string prefix(parent_path(parent_path(distribution.conda_record)));
    return with_arguments("conda install --force-reinstall --prefix", std::array{prefix, package});
  }
  if (const std::optional<std::string>& source = distribution.editable_source()) {
    return install_command(environment, std::array{std::string("-e"), *source}, InstallMode::reinstall);
  }
  const std::string pin = distribution.name + (distribution.version.empty() ? "" : "==") + distribution.version;
  return install_command(environment, std::array{pin}, InstallMode::reinstall);
}

}  // namespace kilter
