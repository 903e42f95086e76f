#include "solve/system_packages.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "checks/library_table.h"
#include "environment/programs.h"
#include "support/subprocess.h"
#include "support/text.h"
#include "support/words.h"

namespace kilter {

SystemPackages::SystemPackages(const Tree& tree, std::span<const std::string> sonames)
    : tree_(tree), is_red_hat_(tree.stat("/etc/redhat-release").kind == FileKind::file) {
  for (const std::string& soname : sonames) {
    const KnownLibrary known = look_up_library(soname);
    const std::string name(is_red_hat_ ? known.fedora : known.debian);
    needs_driver_ |= known.from_driver;
    if (!name.empty() && std::ranges::count(names_, name) == 0) names_.push_back(name);
  }
}

Result<void> SystemPackages::add(std::span<const std::string> names) {
  for (const std::string& list : names) {
    for (const std::string& name : split_words(list, ", \t\r\n")) {
      // apt-get takes a dash before a name for an option, and one after it for a removal.
      if (std::isalnum(static_cast<unsigned char>(name.front())) == 0 || name.ends_with('-')) {
        return fail("'" + name + "' is not the name of a system package");
      }
      if (std::ranges::count(names_, name) == 0) names_.push_back(name);
    }
  }
  return {};
}

std::string SystemPackages::advice() const {
  if (names_.empty())
    return needs_driver_ ? "some of it loads only with NVIDIA's driver, which this machine lacks" : "";
  return std::string("this machine lacks system libraries; install them with: sudo ") +
         (is_red_hat_ ? "dnf" : "apt-get") + " install " + join(names_, " ");
}

Result<void> SystemPackages::install(const Machine& machine) const {
  if (names_.empty()) return {};
  const std::string name = is_red_hat_ ? "dnf" : "apt-get";
  const std::optional<std::string> program = find_on_path(tree_, machine, name);
  if (!program) return fail(name + " is not on PATH, so install these yourself: " + join(names_, " "));
  std::vector<std::vector<std::string>> commands{{*program, "install", "-y"}};
  if (!is_red_hat_) commands = {{*program, "update"}, {*program, "install", "-y", "--no-install-recommends"}};
  std::ranges::copy(names_, std::back_inserter(commands.back()));
  const std::optional<std::string> sudo = geteuid() == 0 ? std::nullopt : find_on_path(tree_, machine, "sudo");
  for (std::vector<std::string>& command : commands) {
    if (sudo) command.insert(command.begin(), *sudo);
    Launch launch{command, machine.variables};
    launch.variables["DEBIAN_FRONTEND"] = "noninteractive";
    const Result<ChildResult> result = run_child(launch);
    if (!result) return tl::unexpected(result.error());
    if (!result->succeeded()) return fail(name + " failed: " + std::string(after_last(trim(result->errors), '\n')));
  }
  return {};
}

}  // namespace kilter
