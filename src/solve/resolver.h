#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "environment/environment.h"
#include "files/scratch.h"
#include "solve/index/settings.h"
#include "solve/lock_file.h"
#include "support/http.h"
#include "support/subprocess.h"

namespace kilter {

/// A dependency that releases have and do not declare.
struct Rule {
  std::string package;
  std::vector<Version> versions;
  std::string requirement;
};

/// When a package may be taken as source, which uv may have to build. The user is told first.
enum class Building : uint8_t { never, if_never_a_wheel, if_needed };

/// What uv is asked to solve.
struct Problem {
  /// Lines of a requirements file, and files that uv reads itself.
  std::vector<std::string> requirements;
  std::vector<std::string> files;
  /// Of a pyproject.toml among the files.
  std::vector<std::string> extras;
  std::vector<std::string> constraints;
  std::vector<std::string> constraint_files;
  /// Packages to leave out, whoever requires them.
  std::vector<std::string> excluded;
  std::vector<Rule> rules;
  /// Versions to keep where they fit.
  std::map<std::string, Version> preferences;
  /// A further folder of wheels.
  std::string wheels;
  std::multimap<std::string, std::string, std::less<>> hashes;
  bool with_dependencies = true;
  Building building = Building::never;
};

struct Proposal {
  Solution releases;
  /// uv's proof that there is no solution. Empty if there is one.
  std::string refusal;
  /// Such as "jax[cuda12]", where the release that was chosen has no such extra.
  std::vector<std::string> missing_extras;

  [[nodiscard]] bool is_solved() const { return refusal.empty(); }
};

/// Is told what takes time, in a line each. Any thread may call it.
using Progress = std::function<void(const std::string&)>;

/// uv, set up for one target. Copies share their scratch files, and any thread may call any method.
class Resolver {
 public:
  struct Settings {
    /// An interpreter that runs here, and the environment that it stands for.
    std::string interpreter;
    std::string prefix;
    /// The Python to solve for. It has no executable if it is only a version.
    PythonInstallation python;
    IndexOptions indexes;
    Progress progress;
  };

  /// Fails if uv is absent or too old.
  static Result<Resolver> make(const Tree& tree, const Machine& machine, const Settings& settings);

  /// The same for another machine, or another of PyTorch's indexes.
  [[nodiscard]] Resolver with_machine(const Machine& machine) const;
  [[nodiscard]] Resolver with_variable(const std::string& name, const std::string& value) const;

  [[nodiscard]] Result<Proposal> propose(const Problem& problem) const;
  /// The newest release that meets a requirement, whatever it depends on. Nothing if there is none.
  [[nodiscard]] Result<std::optional<Release>> look_up(const std::string& requirement,
                                                       Building building = Building::never) const;
  /// The address of the index that a requirement would be met from. Empty if it is not known.
  [[nodiscard]] std::string index_of(const std::string& requirement) const;
  /// Installs just these releases, checking their hashes. `where` is `--prefix` or `--target` and its folder. Scripts
  /// will start `python`.
  [[nodiscard]] Result<void> install(std::span<const Release> releases, std::vector<std::string> where,
                                     const std::string& python) const;
  [[nodiscard]] Result<std::string> run(std::vector<std::string> arguments) const;

  /// A request that goes as uv's would. Credentials are those that a configured index has for the same server.
  [[nodiscard]] http::Request request(const std::string& address, bool with_credentials) const;
  /// A new path for small files, and one on the file system of uv's cache, where installing only makes links.
  [[nodiscard]] std::string scratch_path() const;
  [[nodiscard]] Result<std::string> staging_path() const;

  [[nodiscard]] const Tree& tree() const;
  [[nodiscard]] const Settings& settings() const;
  /// With the variables that uv gets.
  [[nodiscard]] const Machine& machine() const { return machine_; }
  [[nodiscard]] LockTarget target() const;
  [[nodiscard]] bool is_offline() const { return machine_.variables.contains("UV_OFFLINE"); }
  void say(const std::string& line) const;

 private:
  struct Shared;

  Resolver(std::shared_ptr<Shared> shared, Machine machine)
      : shared_(std::move(shared)), machine_(std::move(machine)) {}

  [[nodiscard]] std::vector<std::string> target_arguments() const;
  [[nodiscard]] Result<ChildResult> compile(const Problem& problem, const std::string& folder,
                                            std::vector<std::string> arguments) const;
  [[nodiscard]] bool has_wheels_for_newer_system(const std::string& name) const;
  [[nodiscard]] bool allow_sources_named_in(std::string_view complaint, Building building) const;

  std::shared_ptr<Shared> shared_;
  Machine machine_;
};

/// What decides which files suit that Python on that machine.
LockTarget lock_target(const PythonInstallation& python, const Machine& machine);

}  // namespace kilter
