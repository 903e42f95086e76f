#include "solve/resolver.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "files/path.h"
#include "runtime/uv.h"
#include "solve/index/fetch.h"
#include "solve/problem_files.h"
#include "support/memo.h"
#include "support/text.h"

namespace kilter {
namespace {

/// The first whose overrides can be scoped to one release, as the tests rely on.
constexpr std::string_view oldest_uv = "0.14";
constexpr std::string_view no_solution = "No solution found";

using namespace std::string_view_literals;

int glibc_minor(const Machine& machine) {
  return static_cast<int>(Version::parse(machine.glibc_version).value_or(Version{.release = {2, 28}}).part(1));
}

/// uv knows only some versions. From 2.24 on, it is better to be offered too much and to turn that down.
int glibc_for_uv(int minor) {
  if (minor < 24) return 17;
  return minor < 31 ? 28 : std::min(minor, 40);
}

/// What stands between the next pair of backquotes after each `start`.
std::vector<std::string_view> quoted_after(std::string_view text, std::string_view start) {
  std::vector<std::string_view> found;
  for (size_t at = text.find(start); at != std::string_view::npos; at = text.find(start, at + 1)) {
    found.push_back(before(text.substr(at + start.size()), '`'));
  }
  return found;
}

std::vector<std::string> find_missing_extras(std::string_view warnings) {
  std::vector<std::string> extras;
  for (const std::string_view line : split(warnings, '\n')) {
    const std::vector<std::string_view> parts = split(line, '`');
    if (parts.size() < 5 || !contains(parts[2], "does not have an extra")) continue;
    extras.push_back(fmt::format("{}[{}]", before(before(parts[1], '='), ' '), parts[3]));
  }
  return extras;
}

/// A run's first solution is always asked for anew. If it is as it was a moment ago, so are the later ones, which can
/// then be recalled under this key. Empty if the problem rests on files that may have changed.
std::string key_of(const Resolver& resolver, const Problem& problem, const std::string& first_answer) {
  const bool has_local_files = contains(first_answer, "path =") || contains(first_answer, "file://");
  if (first_answer.empty() || has_local_files || !problem.wheels.empty() || resolver.is_offline()) return {};
  const WheelPlatform platform = resolver.target().platform;
  std::vector<std::string> parts{
      first_answer, fmt::format("{} {} {} {} {}", platform.python_minor, platform.architecture, platform.glibc_minor,
                                problem.with_dependencies, static_cast<int>(problem.building))};
  for (const auto* lines : {&problem.requirements, &problem.extras, &problem.constraints, &problem.excluded}) {
    parts.push_back(join(*lines, "\n"));
  }
  for (const auto* paths : {&problem.files, &problem.constraint_files}) {
    for (const std::string& path : *paths) {
      parts.push_back('\n' + resolver.tree().read(path).value_or("-"));
      // An option may name a further file.
      if (contains(parts.back(), "\n-") || contains(parts.back(), "\0"sv)) return {};
    }
  }
  for (const auto& [name, version] : problem.preferences) parts.push_back(name + '=' + version.text());
  for (const Rule& rule : problem.rules) {
    parts.push_back(rule.package + ' ' + rule.requirement);
    std::ranges::transform(rule.versions, std::back_inserter(parts), &Version::text);
  }
  for (const auto& [name, value] : resolver.machine().variables) {
    if (name.starts_with("UV_") || name == no_index_variable) parts.push_back(fmt::format("{}={}", name, value));
  }
  return join(parts, "\0"sv);
}

std::string_view server_of(std::string_view address) {
  return address.substr(0, address.find('/', address.find("//") + 2));
}

}  // namespace

struct Resolver::Shared {
  const Tree& tree;
  Settings settings;
  std::unique_ptr<ScratchFolder> scratch;
  Lazy<Result<std::unique_ptr<ScratchFolder>>> staging;
  Lazy<std::vector<std::string>> indexes;
  std::mutex mutex;
  std::set<std::string> sources;  // the packages that may be built
  std::string first_answer;
};

Result<Resolver> Resolver::make(const Tree& tree, const Machine& machine, const Settings& settings) {
  const Result<std::string> banner =
      launch_uv(tree, machine, {"--version"}).map([](const ChildResult& ran) { return ran.output; });
  if (!banner) return tl::unexpected(banner.error());
  const std::string_view version = trim(before(std::string_view(*banner).substr(banner->find(' ') + 1), ' '));
  if (Version::parse(version) < Version::parse(oldest_uv)) {
    return fail(fmt::format("uv {} is too old; upgrade it with `pip install 'uv>={}'`", version, oldest_uv));
  }
  const std::string_view chosen = machine.variable("TMPDIR").value_or("");
  const std::string temporary = join_path(machine.working_directory, chosen.empty() ? "/tmp" : chosen);
  return ScratchFolder::make(temporary).map([&](std::unique_ptr<ScratchFolder> scratch) {
    Machine configured = machine;
    configured.variables = uv_variables(tree, machine, settings.indexes, settings.interpreter, settings.prefix);
    return Resolver(std::make_shared<Shared>(tree, settings, std::move(scratch)), std::move(configured));
  });
}

Resolver Resolver::with_machine(const Machine& machine) const {
  Resolver other(shared_, machine);
  other.machine_.variables = machine_.variables;
  return other;
}

Resolver Resolver::with_variable(const std::string& name, const std::string& value) const {
  Resolver other = *this;
  other.machine_.variables[name] = value;
  if (value.empty()) other.machine_.variables.erase(name);
  return other;
}

const Tree& Resolver::tree() const { return shared_->tree; }

const Resolver::Settings& Resolver::settings() const { return shared_->settings; }

LockTarget lock_target(const PythonInstallation& python, const Machine& machine) {
  return {{python.minor_version, python.free_threaded, machine.architecture, glibc_minor(machine)},
          Environment{.python = python}.marker_values()};
}

LockTarget Resolver::target() const { return lock_target(settings().python, machine_); }

void Resolver::say(const std::string& line) const {
  if (settings().progress) settings().progress(line);
}

std::string Resolver::scratch_path() const { return shared_->scratch->fresh_path(); }

Result<std::string> Resolver::staging_path() const {
  const auto& staging = shared_->staging.get([&] {
    return run({"cache", "dir"}).and_then([&](const std::string& cache) {
      return ScratchFolder::make(join_path(machine_.working_directory, trim(cache, "\n")));
    });
  });
  return staging.map([](const auto& folder) { return folder->fresh_path(); });
}

Result<std::string> Resolver::run(std::vector<std::string> arguments) const {
  return run_uv(tree(), machine_, std::move(arguments));
}

std::vector<std::string> Resolver::target_arguments() const {
  const PythonInstallation& python = settings().python;
  const std::string micro = python.micro_version ? fmt::format(".{}", *python.micro_version) : "";
  return {
      fmt::format("--python-version=3.{}{}", python.minor_version, micro),
      fmt::format("--python-platform={}-manylinux_2_{}", machine_.architecture, glibc_for_uv(glibc_minor(machine_)))};
}

Result<ChildResult> Resolver::compile(const Problem& problem, const std::string& folder,
                                      std::vector<std::string> arguments) const {
  const Result<std::vector<std::string>> inputs = write_problem(problem, folder);
  if (!inputs) return tl::unexpected(inputs.error());
  arguments.insert(arguments.begin(), {"pip", "compile", "--no-header", "--no-universal", "--only-binary=:all:",
                                       "--no-python-downloads", "--python=" + settings().interpreter});
  std::ranges::copy(target_arguments(), std::back_inserter(arguments));
  std::ranges::copy(*inputs, std::back_inserter(arguments));
  if (machine_.variables.contains(no_index_variable)) arguments.emplace_back("--no-index");
  {
    const std::scoped_lock lock(shared_->mutex);
    for (const std::string& name : shared_->sources) arguments.push_back("--no-binary=" + name);
  }
  Machine machine = machine_;
  if (!problem.wheels.empty()) {
    std::string& links = machine.variables["UV_FIND_LINKS"];
    links += (links.empty() ? "" : ",") + address_of(problem.wheels);
  }
  return launch_uv(tree(), machine, std::move(arguments));
}

/// Its source is then no way round an old system. NVIDIA's is a placeholder that downloads from elsewhere.
bool Resolver::has_wheels_for_newer_system(const std::string& name) const {
  Resolver newer = *this;
  newer.machine_.glibc_version = "2.99";
  const std::optional<Release> newest = newer.look_up(name).value_or(std::nullopt);
  const std::optional<WheelName> wheel = newest ? newest->wheel_name() : std::nullopt;
  return wheel && wheel->oldest_glibc(machine_.architecture) > glibc_minor(machine_);
}

bool Resolver::allow_sources_named_in(std::string_view complaint, Building building) const {
  if (building == Building::never) return false;
  bool is_new = false;
  for (const char* start : {"Wheels are required for `", "source distributions for `"}) {
    for (const std::string_view name : quoted_after(complaint, start)) {
      if (building == Building::if_never_a_wheel && look_up(std::string(name)).value_or(Release())) continue;
      if (has_wheels_for_newer_system(std::string(name))) continue;
      const std::scoped_lock lock(shared_->mutex);
      if (!shared_->sources.emplace(name).second) continue;
      say(fmt::format("{} has no wheel, so uv may build it, which runs its code", name));
      is_new = true;
    }
  }
  return is_new;
}

Result<Proposal> Resolver::propose(const Problem& problem) const {
  const std::string folder = scratch_path();
  const std::string output = folder + "/pylock.toml";
  std::string key;
  {
    const std::scoped_lock lock(shared_->mutex);
    if (shared_->sources.empty()) key = key_of(*this, problem, shared_->first_answer);
  }
  // What uv printed, and after a NUL the lock if there is one.
  std::string answer = key.empty() ? "" : read_recent(*this, key).value_or("");
  const bool is_recalled = !answer.empty();
  if (!is_recalled) {
    const Result<ChildResult> result = compile(problem, folder, {"--output-file=" + output});
    if (!result) return tl::unexpected(result.error());
    if (!result->succeeded() && allow_sources_named_in(result->errors, problem.building)) return propose(problem);
    if (!result->succeeded() && !contains(result->errors, no_solution)) return tl::unexpected(uv_complaint(*result));
    const Result<std::string> lock = result->succeeded() ? tree().read(output) : "";
    if (!lock) return tl::unexpected(lock.error());
    answer = result->errors + '\0' + *lock;
    // A refusal that names a server may be a passing one.
    if (!key.empty() && (!lock->empty() || !contains(answer, "://"))) write_recent(*this, key, answer);
  }
  const std::string_view messages = before(answer, '\0');
  const std::string_view lock = after_last(answer, '\0');
  if (lock.empty()) return Proposal{.refusal = std::string(messages.substr(messages.find(no_solution)))};
  if (const std::scoped_lock guard(shared_->mutex); shared_->first_answer.empty() && problem.with_dependencies) {
    shared_->first_answer = lock;
  }
  // uv has applied the markers already.
  return parse_pylock(lock, output, {.platform = target().platform, .hashes = problem.hashes})
      .map([&](Solution releases) {
        std::erase_if(releases, [](const Release& release) { return release.name.starts_with(rule_prefix); });
        return Proposal{.releases = std::move(releases), .missing_extras = find_missing_extras(messages)};
      });
}

Result<std::optional<Release>> Resolver::look_up(const std::string& requirement, Building building) const {
  return propose({.requirements = {requirement}, .with_dependencies = false, .building = building})
      .map([](Proposal proposal) {
        return proposal.releases.empty() ? std::nullopt : std::optional(std::move(proposal.releases.front()));
      });
}

std::string Resolver::index_of(const std::string& requirement) const {
  const Result<ChildResult> result =
      compile({.requirements = {requirement}, .with_dependencies = false}, scratch_path(), {"--emit-index-annotation"});
  const size_t at = result ? result->output.find("# from ") : std::string::npos;
  if (at == std::string::npos) return {};
  return location_of(after_last(trim(before(std::string_view(result->output).substr(at), '\n')), ' '));
}

Result<void> Resolver::install(std::span<const Release> releases, std::vector<std::string> where,
                               const std::string& python) const {
  const std::string lock = scratch_path() + "/pylock.toml";
  where.insert(where.begin(), {"pip", "install", "--quiet", "--no-deps", "--no-python-downloads", "--python=" + python,
                               "--requirements=" + lock});
  std::ranges::copy(target_arguments(), std::back_inserter(where));
  // The files are chosen, and uv would only complain that these cannot apply to them.
  Resolver plain = *this;
  for (const char* name : {"UV_TORCH_BACKEND", "UV_EXCLUDE_NEWER", "UV_CONSTRAINT", "UV_OVERRIDE"}) {
    plain.machine_.variables.erase(name);
  }
  return write_scratch_file(lock, render_lock({.releases = {releases.begin(), releases.end()}}, LockFormat::pylock, ""))
      .and_then([&] { return plain.run(std::move(where)); })
      .map([](const std::string&) {});
}

http::Request Resolver::request(const std::string& address, bool with_credentials) const {
  http::Request request{.url = address, .ca_file = std::string(machine_.variable("SSL_CERT_FILE").value_or(""))};
  // libcurl reads the variables itself, but not a proxy that only pip's configuration has.
  if (getenv("ALL_PROXY") == nullptr) request.proxy = machine_.variable("ALL_PROXY").value_or("");
  if (!with_credentials) return request;
  const std::string_view server = server_of(address);
  for (const std::string& index :
       shared_->indexes.get([&] { return configured_indexes(tree(), machine_, settings().interpreter); })) {
    if (!contains(server_of(index), "@") || server_of(http::without_credentials(index)) != server) continue;
    request.url = std::string(server_of(index)) + address.substr(server.size());
  }
  return request;
}

}  // namespace kilter
