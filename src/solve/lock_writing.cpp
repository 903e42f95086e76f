#include <fmt/core.h>

#include <algorithm>

#include "files/changes.h"
#include "files/host_tree.h"
#include "files/path.h"
#include "solve/lock_file.h"
#include "support/text.h"

namespace kilter {
namespace {

using Origin = Release::Origin;

bool is_control(char character) { return static_cast<unsigned char>(character) < 0x20 || character == 0x7f; }

std::string toml_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char character : text) {
    if (character == '"' || character == '\\') quoted += '\\';
    quoted += is_control(character) ? fmt::format("\\u{:04x}", character) : std::string(1, character);
  }
  return quoted + '"';
}

std::string render_comments(const std::vector<std::string>& comments) {
  std::string text;
  for (std::string line : comments) {
    std::ranges::replace_if(line, is_control, ' ');
    text.append("# ").append(trim(line, "\\")).append("\n");
  }
  return text;
}

std::string relative_to(std::string_view folder, const std::string& path) {
  if (folder.empty() || !is_within(path, folder)) return path;
  return path == folder ? "." : std::string(path_below(path, folder));
}

std::string render_file(const Release& release, std::string_view folder) {
  std::vector<std::string> fields;
  if (release.origin == Origin::repository) fields.emplace_back(R"(type = "git")");
  const bool is_path = release.location.starts_with('/') && release.origin != Origin::repository;
  fields.push_back(is_path ? "path = " + toml_string(relative_to(folder, release.location))
                           : "url = " + toml_string(address_of(release.location)));
  if (release.origin == Origin::editable) fields.emplace_back("editable = true");
  if (!release.commit.empty()) fields.push_back("commit-id = " + toml_string(release.commit));
  if (!release.subdirectory.empty()) fields.push_back("subdirectory = " + toml_string(release.subdirectory));
  if (release.size != 0) fields.push_back(fmt::format("size = {}", release.size));
  if (!release.sha256.empty()) fields.push_back(fmt::format("hashes = {{ sha256 = {} }}", toml_string(release.sha256)));
  return "{ " + join(fields, ", ") + " }";
}

std::string render_identity(const Release& release) {
  const bool is_tree = release.origin != Origin::index && release.origin != Origin::archive;
  return "name = " + toml_string(release.name) + '\n' +
         (is_tree ? "" : "version = " + toml_string(release.version.text()) + '\n');
}

std::string render_package(const Release& release, std::string_view folder) {
  const std::string file = render_file(release, folder);
  std::string source = release.is_source() ? "sdist = " + file : "wheels = [" + file + "]";
  if (release.origin == Origin::archive) source = "archive = " + file;
  if (release.origin == Origin::repository) source = "vcs = " + file;
  if (release.origin == Origin::folder || release.origin == Origin::editable) source = "directory = " + file;
  return "\n[[packages]]\n" + render_identity(release) + source + '\n';
}

std::string render_pylock(const Lock& lock, std::string_view folder) {
  std::string text = render_comments(lock.comments) + "lock-version = \"1.0\"\ncreated-by = \"kilter\"\n";
  if (!lock.python_version.empty())
    text += "requires-python = " + toml_string("==" + lock.python_version + ".*") + '\n';
  if (lock.releases.empty()) text += "packages = []\n";
  for (const Release& release : lock.releases) text += render_package(release, folder);
  return text + fmt::format("\n[tool.kilter]\nformat = 1\nchecked = {}\n", lock.is_checked);
}

std::string render_requirement(const Release& release, std::string_view folder) {
  const std::string part = release.subdirectory.empty() ? "" : "#subdirectory=" + release.subdirectory;
  const std::string address = address_of(release.location);
  if (release.origin == Origin::editable) return "-e " + (release.location == folder ? "." : address);
  if (release.origin == Origin::repository) {
    return fmt::format("{} @ git+{}@{}{}", release.name, address, release.commit, part);
  }
  // A build with a local version is on an index of its own, which an installer would not know to ask.
  const bool is_by_name = release.origin == Origin::index && release.version.local.empty();
  const std::string line = release.name + (is_by_name ? "==" + release.version.text() : " @ " + address + part);
  return release.sha256.empty() ? line : line + " \\\n    --hash=sha256:" + release.sha256;
}

std::string render_requirements(const Lock& lock, std::string_view folder) {
  std::string text =
      render_comments(lock.comments) + fmt::format("# kilter: format 1, checked = {}\n", lock.is_checked);
  for (const std::string& line : lock.index_lines) text += line + '\n';
  for (const Release& release : lock.releases) text += render_requirement(release, folder) + '\n';
  return text;
}

std::string render_runtimes(const Lock& lock, std::string_view folder) {
  std::string text =
      "# A libtpu for each framework, which `kilter install` and `kilter dockerfile` apply.\nformat = 1\n";
  for (const auto& [framework, release] : lock.runtimes) {
    text += fmt::format("\n[[runtimes]]\nframework = {}\n{}wheel = {}\n", toml_string(framework),
                        render_identity(release), render_file(release, folder));
  }
  return text;
}

}  // namespace

Result<LockFormat> lock_format(std::string_view path) {
  const std::vector<std::string_view> parts = split(base_name(path), '.');
  if (to_lower(parts.back()) != "toml") return LockFormat::requirements;
  if (parts.front() == "pylock" && parts.back() == "toml" && parts.size() <= 3) return LockFormat::pylock;
  return fail("a lock in TOML must be called pylock.toml or pylock.NAME.toml, not " + std::string(base_name(path)));
}

std::string runtimes_path(std::string_view lock_path) {
  // Any other name that starts with "pylock." would be taken for a lock.
  const std::string_view name = base_name(lock_path);
  return join_path(parent_path(lock_path), "runtimes." + std::string(name) + (name.ends_with(".toml") ? "" : ".toml"));
}

std::string render_lock(const Lock& lock, LockFormat format, std::string_view path) {
  return (format == LockFormat::pylock ? render_pylock : render_requirements)(lock, parent_path(path));
}

Result<void> write_lock(const Lock& lock, const std::string& path) {
  return lock_format(path).and_then([&](LockFormat format) {
    const std::string beside = runtimes_path(path);
    const Result<void> runtimes =
        lock.runtimes.empty() ? remove_path(beside) : write_file(beside, render_runtimes(lock, parent_path(path)));
    return runtimes.and_then([&] { return write_file(HostTree().real_path(path), render_lock(lock, format, path)); });
  });
}

}  // namespace kilter
