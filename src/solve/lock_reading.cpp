#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>

#include "files/path.h"
#include "solve/lock_file.h"
#include "support/text.h"

namespace kilter {
namespace {

using Node = toml::node_view<const toml::node>;

Result<toml::table> parse_toml(std::string_view text, const std::string& path) {
  toml::parse_result document = toml::parse(text);
  if (document) return std::move(document).table();
  return fail(fmt::format("{}:{}: {}", path, document.error().source().begin.line, document.error().description()));
}

std::string text_of(Node node) { return node.value_or(std::string()); }

std::vector<Node> items_of(Node node) {
  std::vector<Node> items;
  if (const toml::array* array = node.as_array()) {
    for (const toml::node& item : *array) items.emplace_back(&item);
  }
  return items;
}

Release with_file(Release release, Release::Origin origin, Node file, std::string_view folder) {
  release.origin = origin;
  release.location =
      file["url"] ? location_of(text_of(file["url"])) : normal_path(join_path(folder, text_of(file["path"])));
  release.sha256 = to_lower(text_of(file["hashes"]["sha256"]));
  release.size = file["size"].value_or(uint64_t{0});
  release.commit = text_of(file["commit-id"]);
  release.subdirectory = text_of(file["subdirectory"]);
  if (const auto time = file["upload-time"].value<toml::date_time>()) {
    release.day = parse_day(fmt::format("{}-{:02}-{:02}", time->date.year, time->date.month, time->date.day));
  }
  return release;
}

Release name_and_version(Node package) {
  return {.name = normalize_name(text_of(package["name"])),
          .version = Version::parse(text_of(package["version"])).value_or(Version())};
}

Result<Release> read_package(Node package, std::string_view folder, const LockTarget& target) {
  using Origin = Release::Origin;
  const Release named = name_and_version(package);
  if (Requirement::parse(named.name).value_or(Requirement{.name = "?"}).name != named.name) {
    return fail("the lock has '" + text_of(package["name"]) + "' for the name of a package; lock again");
  }
  if (const Node file = package["archive"]) return with_file(named, Origin::archive, file, folder);
  if (const Node file = package["vcs"]) return with_file(named, Origin::repository, file, folder);
  if (const Node file = package["directory"]) {
    return with_file(named, file["editable"].value_or(false) ? Origin::editable : Origin::folder, file, folder);
  }
  const auto is_allowed = [&](const Release& release) {
    const auto [first, last] = target.hashes.equal_range(release.name);
    return first == last || std::any_of(first, last, [&](const auto& one) { return one.second == release.sha256; });
  };
  // One that is for too new a glibc is kept as the last resort, so that this can be given as the reason against it.
  WheelPlatform newer = target.platform;
  newer.glibc_minor = std::max(newer.glibc_minor, 28);
  std::optional<Release> best;
  std::pair<std::optional<WheelName::Rank>, std::optional<WheelName::Rank>> best_rank;
  for (const Node file : items_of(package["wheels"])) {
    Release release = with_file(named, Origin::index, file, folder);
    const std::optional<WheelName> wheel = release.wheel_name();
    if (!wheel || !is_allowed(release)) continue;
    if (const std::pair rank(wheel->rank(target.platform), wheel->rank(newer)); rank > best_rank) {
      best_rank = rank;
      best = std::move(release);
      if (best->version.release.empty()) best->version = wheel->version;
    }
  }
  if (best) return *best;
  if (Release source = with_file(named, Origin::index, package["sdist"], folder);
      package["sdist"] && is_allowed(source)) {
    return source;
  }
  return fail(named.label() +
              (target.hashes.contains(named.name) ? " has no file with a hash that is listed for it"
                                                  : " has no file for this Python and machine") +
              "; lock it again for this target");
}

std::vector<std::string> texts_of(Node node) {
  std::vector<std::string> texts;
  std::ranges::transform(items_of(node), std::back_inserter(texts), text_of);
  return texts;
}

/// Answers each `"name" in SET` of a marker, with a comparison of two texts.
std::string settle_set(std::string marker, const std::string& set, std::span<const std::string> members) {
  if (!contains(marker, " in " + set)) return marker;
  std::ranges::replace(marker, '\'', '"');
  for (const std::string& name : members) {
    for (const char* test : {"in", "not in"}) {
      marker = replace_all(marker, fmt::format(R"("{}" {} {})", name, test, set), fmt::format(R"("" {} "")", test));
    }
  }
  return replace_all(marker, " in " + set, R"( in "")");
}

/// Whether a marker may hold. A lock's can also ask for extras and dependency groups.
Result<bool> may_hold(const std::string& text, const toml::table& lock, const LockTarget& target) {
  if (text.empty()) return true;
  const std::optional<Marker> marker = Marker::parse(
      settle_set(settle_set(text, "extras", target.extras), "dependency_groups", texts_of(lock["default-groups"])));
  if (!marker) return fail("cannot read the marker `" + text + "` in the lock");
  return marker->evaluate(target.markers) != false;
}

/// Only the minor version counts, as for wheels.
bool allows_python(const std::string& required, const std::string& python) {
  const SpecifierSet allowed = SpecifierSet::parse(required).value_or(SpecifierSet());
  const auto allows = [&](uint64_t micro) {
    return allowed.contains(*Version::parse(fmt::format("{}.{}", python, micro)));
  };
  return allows(0) || allows(99) ||
         std::ranges::any_of(allowed.clauses, [&](const Specifier& one) { return allows(one.version.part(2)); });
}

/// Another Python or system may need packages that the lock does not have.
Result<void> check_target(const toml::table& lock, const std::string& path, const LockTarget& target) {
  const std::string required = text_of(lock["requires-python"]);
  const auto python = target.markers.find("python_version");
  if (python != target.markers.end() && !allows_python(required, python->second)) {
    return fail(fmt::format("{} is for Python {}, not {}; choose that with --python or --python-version, or lock again",
                            path, required, python->second));
  }
  const std::vector<std::string> systems = texts_of(lock["environments"]);
  const auto fits = [&](const std::string& marker) { return may_hold(marker, lock, target) != false; };
  if (systems.empty() || std::ranges::any_of(systems, fits)) return {};
  return fail(fmt::format("{} is only for {}; lock again for this target", path, join(systems, ", or ")));
}

}  // namespace

Result<Solution> parse_pylock(std::string_view text, const std::string& path, const LockTarget& target) {
  const Result<toml::table> document = parse_toml(text, path);
  if (!document) return tl::unexpected(document.error());
  if (before(text_of((*document)["lock-version"]), '.') != "1") return fail(path + " is not a lock of version 1");
  if ((*document)["tool"]["kilter"]["format"].value_or(1) != 1)
    return fail(path + " was written by a newer kilter; upgrade this one");
  if (const Result<void> fits = check_target(*document, path, target); !fits) return tl::unexpected(fits.error());
  Solution releases;
  for (const Node package : items_of((*document)["packages"])) {
    const Result<bool> is_wanted = may_hold(text_of(package["marker"]), *document, target);
    if (!is_wanted) return tl::unexpected(is_wanted.error());
    if (!*is_wanted) continue;
    Result<Release> release = read_package(package, parent_path(path), target);
    if (!release) return tl::unexpected(release.error());
    // These may go on into a line of a requirements file.
    const std::string words = address_of(release->location) + release->commit + release->subdirectory + release->sha256;
    if (words.find_first_of("\r\n") != std::string::npos)
      return fail(path + " has a line break in the source of " + release->name);
    releases.push_back(std::move(*release));
  }
  std::ranges::sort(releases, {}, &Release::name);
  return releases;
}

std::string python_of_lock(std::string_view text) {
  const auto version_after = [](std::string_view whole, std::string_view start) {
    const size_t found = whole.find(start);
    const std::string_view rest = found == std::string_view::npos ? "" : whole.substr(found + start.size());
    return rest.empty() ? "" : "3." + std::string(rest.substr(0, rest.find_first_not_of("0123456789")));
  };
  const Result<toml::table> document = parse_toml(text, "");
  if (!document || !document->contains("lock-version")) return version_after(text, "# Locked by kilter for Python 3.");
  return version_after(replace_all(text_of((*document)["requires-python"]), " ", ""), "==3.");
}

Result<std::vector<LockedRuntime>> read_runtimes(const Tree& tree, std::string_view lock_path) {
  const std::string path = runtimes_path(lock_path);
  std::vector<LockedRuntime> runtimes;
  if (tree.stat(path).kind == FileKind::missing) return runtimes;
  const Result<toml::table> document =
      tree.read(path).and_then([&](const auto& text) { return parse_toml(text, path); });
  if (!document) return tl::unexpected(document.error());
  if ((*document)["format"].value_or(0) != 1) return fail(path + " is not of format 1; a newer kilter may read it");
  for (const Node entry : items_of((*document)["runtimes"])) {
    Release release = with_file(name_and_version(entry), Release::Origin::index, entry["wheel"], parent_path(path));
    const std::optional<WheelName> wheel = release.wheel_name();
    if (!wheel || wheel->name != release.name || release.sha256.empty())
      return fail(path + " has a runtime without its wheel or its hash; lock again");
    runtimes.push_back({text_of(entry["framework"]), std::move(release)});
  }
  return runtimes;
}

Result<std::vector<Requirement>> parse_project_requirements(std::string_view text, const std::string& path,
                                                            std::span<const std::string> extras) {
  const Result<toml::table> document = parse_toml(text, path);
  if (!document) return tl::unexpected(document.error());
  const Node project = (*document)["project"];
  if (!project) return fail(path + " has no [project] table; name the packages, or give a requirements file");
  std::vector<Node> lines = items_of(project["dependencies"]);
  for (const std::string& extra : extras) {
    const toml::table* optional = project["optional-dependencies"].as_table();
    if (optional == nullptr) continue;
    for (const auto& [name, list] : *optional) {
      if (normalize_name(name) == normalize_name(extra))
        std::ranges::copy(items_of(Node(list)), std::back_inserter(lines));
    }
  }
  std::vector<Requirement> requirements;
  for (const Node line : lines) {
    Result<Requirement> requirement = Requirement::parse(text_of(line));
    if (!requirement) return fail(path + ": " + requirement.error().message);
    requirements.push_back(std::move(*requirement));
  }
  return requirements;
}

}  // namespace kilter
