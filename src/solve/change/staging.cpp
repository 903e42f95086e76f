#include <fmt/core.h>

#include <numeric>

#include "files/changes.h"
#include "files/glob.h"
#include "files/listing.h"
#include "files/path.h"
#include "solve/change/change.h"

namespace kilter {
namespace {

std::string describe_download(std::span<const Release> releases) {
  const uint64_t bytes = std::accumulate(releases.begin(), releases.end(), uint64_t{0},
                                         [](uint64_t sum, const Release& one) { return sum + one.size; });
  const std::string what =
      releases.size() == 1 ? releases.front().label() : fmt::format("{} packages", releases.size());
  return bytes < 1'000'000 ? what : fmt::format("{} ({} MB)", what, bytes / 1'000'000);
}

/// What uv's `--python` is given. uv sees only the version of pyenv's that is switched on.
std::string choose_python(const Resolver& resolver) {
  const Resolver::Settings& settings = resolver.settings();
  if (!settings.python.executable.empty()) return settings.python.executable;
  const Machine& machine = resolver.machine();
  const std::string usual = join_path(machine.variable("HOME").value_or("/"), ".pyenv");
  const std::string root(machine.variable("PYENV_ROOT").value_or(usual));
  std::string version = fmt::format("3.{}", settings.python.minor_version);
  if (settings.python.micro_version) version += fmt::format(".{}", *settings.python.micro_version);
  const char* patch = settings.python.micro_version ? "" : ".*";
  const std::vector<std::string> found =
      glob(resolver.tree(), fmt::format("{}/versions/{}{}/bin/python", root, version, patch));
  return found.empty() ? version : found.back();
}

}  // namespace

Result<void> stage(const Resolver& resolver, std::span<const Release> releases, const Places& places,
                   const std::string& python, const std::string& folder) {
  if (releases.empty()) return {};
  for (const Release& release : releases) {
    if (release.is_source()) resolver.say("Building " + release.label() + " from its source, which runs its code");
  }
  Result<void> done =
      resolver.install(releases, {"--prefix", folder}, python).and_then([&] { return remove_path(folder + "/.lock"); });
  const HostTree tree;
  if (done && entries_in(tree, folder).empty()) {
    return fail("uv installed the packages in another folder; take `target` out of its configuration");
  }
  // uv lays a prefix out as a virtual environment, which Debian's and Fedora's own Pythons are not.
  const std::string site = join_path(folder, path_below(places.site, places.prefix));
  for (const char* library : {"lib", "lib64"}) {
    for (const DirectoryEntry& entry : entries_in(tree, join_path(folder, library), "python3")) {
      const std::string made = fmt::format("{}/{}/{}/site-packages", folder, library, entry.name);
      if (done && made != site && tree.real_path(made) != tree.real_path(site) && tree.list(made) != nullptr) {
        done = move_merging(made, site);
      }
    }
  }
  return done;
}

Result<std::unique_ptr<Rehearsal>> Rehearsal::make(const Resolver& resolver, const Machine& machine,
                                                   const Environment& environment, const Change& change) {
  const Result<Places> places = Places::of(environment);
  if (!places) return tl::unexpected(places.error());
  std::unique_ptr<Rehearsal> rehearsal(new Rehearsal);
  if (!change.incoming.empty()) {
    resolver.say("Checking " + describe_download(change.incoming) + ", installed aside");
    // The environment's own interpreter would run its .pth files.
    const std::string python = resolver.tree().real_path(environment.python.executable);
    const Result<void> staged = resolver.staging_path().and_then([&](const std::string& folder) {
      rehearsal->folder_ = folder;
      return stage(resolver, change.incoming, *places, python, folder);
    });
    if (!staged) return tl::unexpected(staged.error());
  }
  for (const std::string& path : collapse(rehearsal->host_, *places, outgoing_files(environment, *places, change))) {
    rehearsal->overlay_.hide(path);
  }
  if (!change.incoming.empty()) rehearsal->overlay_.graft(places->prefix, rehearsal->host_, rehearsal->folder_);
  Result<Environment> after = open_environment(rehearsal->overlay_, machine, environment.python.executable);
  if (!after) return tl::unexpected(after.error());
  rehearsal->environment_ = std::move(*after);
  rehearsal->environment_.chosen_by = environment.chosen_by;
  return rehearsal;
}

Rehearsal::~Rehearsal() {
  if (!folder_.empty()) std::ignore = remove_path(folder_);
}

Result<std::string> create_environment(const Resolver& resolver, const std::string& folder) {
  const std::string python = choose_python(resolver);
  return resolver.run({"venv", "--quiet", "--no-project", "--python=" + python, folder})
      .map([&](const std::string&) { return folder + "/bin/python"; })
      .map_error([&](const Error& error) { return Error{"cannot get Python " + python + ": " + error.message}; });
}

Result<Environment> blank_environment(const Resolver& resolver) {
  return create_environment(resolver, resolver.scratch_path()).and_then([&](const std::string& python) {
    return open_environment(resolver.tree(), resolver.machine(), python);
  });
}

}  // namespace kilter
