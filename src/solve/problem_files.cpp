#include "solve/problem_files.h"

#include <fmt/core.h>

#include "files/path.h"
#include "files/zip.h"
#include "support/text.h"

namespace kilter {
namespace {

using Files = std::vector<std::pair<std::string, std::string>>;

/// An override that is scoped to a release adds a dependency, but would replace one that is declared. So each rule's
/// requirement travels in an empty wheel, which no index is asked for. uv reads such overrides only from a script.
Result<std::string> render_rules(std::span<const Rule> rules, const std::string& folder, std::string& constraints) {
  std::map<std::pair<std::string, std::string>, std::string> wheels_of;
  for (size_t i = 0; i < rules.size(); ++i) {
    const std::string name = fmt::format("{}{}", rule_prefix, i);
    const Result<std::string> wheel = write_empty_wheel(folder, name, {.release = {0}}, {&rules[i].requirement, 1});
    if (!wheel) return wheel;
    constraints += fmt::format("{} @ {}\n", name, address_of(*wheel));
    for (const Version& version : rules[i].versions)
      wheels_of[{rules[i].package, version.text()}] += '"' + name + "\",";
  }
  std::string script = "# /// script\n# dependencies = []\n# [tool.uv]\n# override-dependencies = [\n";
  for (const auto& [release, wheels] : wheels_of) {
    script += fmt::format("#   {{package = {{name = \"{}\", version = \"{}\"}}, dependencies = [{}]}},\n",
                          release.first, release.second, wheels);
  }
  return script + "# ]\n# ///\n";
}

std::string render_preferences(const Problem& problem) {
  std::string text = "lock-version = \"1.0\"\ncreated-by = \"kilter\"\n";
  for (const auto& [name, version] : problem.preferences) {
    text += fmt::format("[[packages]]\nname = \"{}\"\nversion = \"{}\"\n", name, version.text());
  }
  return text;
}

}  // namespace

Result<std::vector<std::string>> write_problem(const Problem& problem, const std::string& folder) {
  std::string constraints = join(problem.constraints, "\n") + '\n';
  const Result<std::string> script = render_rules(problem.rules, folder, constraints);
  if (!script) return tl::unexpected(script.error());
  std::vector<std::string> arguments = problem.files;
  Files files;
  const auto pass = [&](const char* option, const char* name, std::string contents) {
    files.emplace_back(join_path(folder, name), std::move(contents));
    arguments.push_back(option + files.back().first);
  };
  pass("", "requirements.in", join(problem.requirements, "\n") + '\n');
  if (!problem.rules.empty()) pass("", "rules.py", *script);
  if (constraints.size() > 1) pass("--constraints=", "constraints.txt", constraints);
  if (!problem.excluded.empty()) pass("--excludes=", "excluded.txt", join(problem.excluded, "\n"));
  if (!problem.preferences.empty()) files.emplace_back(folder + "/pylock.toml", render_preferences(problem));
  for (const auto& [path, contents] : files) {
    if (const Result<void> written = write_scratch_file(path, contents); !written)
      return tl::unexpected(written.error());
  }
  for (const std::string& file : problem.constraint_files) arguments.push_back("--constraints=" + file);
  for (const std::string& extra : problem.extras) arguments.push_back("--extra=" + extra);
  if (!problem.with_dependencies) arguments.emplace_back("--no-deps");
  return arguments;
}

Result<std::string> write_empty_wheel(const std::string& folder, const std::string& name, const Version& version,
                                      std::span<const std::string> requirements, std::span<const std::string> extras) {
  const std::string stem = replace_all(name, "-", "_") + '-' + version.text();
  std::string metadata = fmt::format("Metadata-Version: 2.1\nName: {}\nVersion: {}\n", name, version.text());
  for (const std::string& extra : extras) metadata += "Provides-Extra: " + extra + '\n';
  for (const std::string& requirement : requirements) metadata += "Requires-Dist: " + requirement + '\n';
  std::string path = join_path(folder, stem + "-py3-none-any.whl");
  return write_scratch_file(path, write_zip(Files{{stem + ".dist-info/METADATA", metadata}})).map([&] { return path; });
}

}  // namespace kilter
