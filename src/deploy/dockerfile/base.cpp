#include "deploy/dockerfile/base.h"

#include <fmt/core.h>

#include "environment/environment.h"
#include "environment/programs.h"
#include "files/path.h"
#include "machine/description.h"
#include "support/text.h"

namespace kilter {
namespace {

struct Debian {
  std::string_view system;
  std::string_view codename;
  /// The minor versions of Python that have an image on it.
  int oldest_python;
  int newest_python;
  /// It no longer gets security updates, so it is taken only on request.
  bool is_retired;
};

constexpr Debian debians[] = {{"debian:11", "bullseye", 7, 13, true},
                              {"debian:12", "bookworm", 7, 99, false},
                              {"debian:13", "trixie", 9, 99, false}};

PackageManager package_manager_of(const Tree& tree, const Machine& machine) {
  using enum PackageManager;
  for (const auto& [name, manager] : {std::pair("apt-get", apt), {"dnf", dnf}, {"microdnf", microdnf}, {"yum", yum}}) {
    if (find_on_path(tree, machine, name)) return manager;
  }
  return none;
}

}  // namespace

std::vector<Base> slim_bases(const Machine& target, const std::string& python_version, std::string_view system,
                             const std::string& registry) {
  const long long minor = parse_integer(after_last(python_version, '.')).value_or(0);
  std::vector<Base> bases;
  for (const Debian& debian : debians) {
    if (minor < debian.oldest_python || minor > debian.newest_python) continue;
    const std::string repository = registry.empty() ? "python" : join_path(registry, "library/python");
    Base base{fmt::format("{}:{}-slim-{}", repository, python_version, debian.codename), target, python_version};
    std::ignore = set_system(base.machine, debian.system);
    if (system == debian.system) return {base};
    if (!debian.is_retired) bases.push_back(std::move(base));
  }
  return bases;
}

Result<Base> read_base(const Tree& host_tree, const Machine& target, const std::string& reference,
                       const Image::Progress& progress) {
  Result<Image> opened = Image::open(host_tree, target, reference, target.architecture, progress);
  if (!opened) return tl::unexpected(opened.error());
  const auto image = std::make_shared<const Image>(std::move(*opened));
  const Tree& tree = image->tree();
  const Machine inside = image->machine_on(target);
  if (inside.glibc_version.empty())
    return fail(reference + " has no glibc, which the wheels need; choose another --base");
  const Result<Environment> environment = open_environment(tree, inside, "");
  if (!environment) return fail(reference + " has no Python on its PATH to build on; choose another --base");

  return read_target(write_target(tree, inside), target).map([&](Machine described) {
    described.described.cpu = target.described.cpu;
    return Base{.name = reference,
                .machine = std::move(described),
                .python_version = fmt::format("3.{}", environment->python.minor_version),
                .interpreter = environment->python.executable,
                .package_manager = package_manager_of(tree, inside),
                .image = image};
  });
}

}  // namespace kilter
