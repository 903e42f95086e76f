#include "checks/file_blame.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "checks/file_findings.h"
#include "elf/elf_file.h"
#include "environment/digest.h"
#include "environment/module_files.h"
#include "files/path.h"
#include "support/text.h"

namespace kilter {
namespace {

/// A wheel may ship a linker script under a library's name. A file that is far larger than that need not be hashed.
bool is_corrupt_binary(const Tree& tree, const std::string& path, const RecordedFile& file) {
  constexpr size_t largest_hashed = size_t{1} << 20U;
  if (!is_binary_name(base_name(path))) return false;
  const Result<std::string_view> bytes = tree.map(path);
  if (!bytes || ElfFile::parse(*bytes)) return false;
  return (bytes->size() > largest_hashed && !bytes->starts_with(ELFMAG)) ||
         has_recorded_hash(tree, path, file) == false;
}

std::optional<Finding> blame_listed(const Subject& subject, std::span<const Claim> claims) {
  const auto [owner, file] = claims.front();
  const std::string path = owner->path_of(*file);
  Damage damage = find_damage(subject.tree, path, *file);
  if (damage == Damage::none && is_corrupt_binary(subject.tree, path, *file)) damage = Damage::corrupt;
  if (damage != Damage::none) return damaged_finding(subject, *owner, std::array{DamagedFile{path, damage}});
  for (const Claim& other : claims.subspan(1)) {
    if (!contents_differ(*file, *other.file) || is_namespace_marker(*other.owner, *other.file)) continue;
    // An old record beside the new one does not explain a failure, since the files are all of the new version.
    if (other.owner->name != owner->name) return overwritten_finding(subject, *owner, *other.owner, std::array{path});
  }
  return std::nullopt;
}

std::optional<Finding> blame_unlisted(const Subject& subject, const std::string& path) {
  if (!is_extension_name(base_name(path)) || subject.tree.kind(path) != FileKind::file) return std::nullopt;
  const std::vector<Claim> package = subject.environment.claims(join_path(parent_path(path), "__init__.py"));
  // A shared namespace may also hold the files of a distribution that keeps no list.
  if (package.size() != 1 || is_namespace_marker(*package[0].owner, *package[0].file)) return std::nullopt;
  return stale_finding(*package[0].owner, path);
}

bool defines_module(std::string_view path, std::string_view module_path) {
  if (!path.starts_with(module_path)) return false;
  const std::string_view rest = path.substr(module_path.size());
  if (rest == ".py" || rest == "/__init__.py") return true;
  return rest.starts_with('.') && !contains(rest, "/") && is_extension_name(base_name(path));
}

bool has_top_level_module(const Distribution& distribution, std::string_view dotted_name) {
  return std::ranges::any_of(distribution.top_level_modules(), [&](const std::string& top) {
    return dotted_name.starts_with(top) && (dotted_name.size() == top.size() || dotted_name[top.size()] == '.');
  });
}

std::vector<DamagedFile> missing_files_of_module(const Subject& subject, const Distribution& distribution,
                                                 const std::string& module_path) {
  if (!distribution.may_list(module_path)) return {};
  // A namespace package has no file of its own, so the files in it speak for it once its folder is gone.
  const bool has_folder = subject.tree.kind(join_path(distribution.site, module_path)) == FileKind::directory;
  std::vector<DamagedFile> missing;
  for (const RecordedFile& file : distribution.files()) {
    const bool is_inside = !has_folder && is_within(file.path, module_path) && file.path.ends_with(".py");
    if (!is_inside && !defines_module(file.path, module_path)) continue;
    std::string path = distribution.path_of(file);
    if (find_damage(subject.tree, path, file) == Damage::missing) missing.push_back({std::move(path), Damage::missing});
  }
  return missing;
}

}  // namespace

std::optional<Finding> blame_file(const Subject& subject, std::string_view path) {
  const std::vector<Claim> claims = subject.environment.claims(path);
  return claims.empty() ? blame_unlisted(subject, normal_path(path)) : blame_listed(subject, claims);
}

std::optional<Finding> blame_missing_module(const Subject& subject, std::string_view dotted_name) {
  const std::string module_path = replace_all(dotted_name, ".", "/");
  for (const auto& distribution : subject.environment.distributions) {
    // A copy that another hides has files of its own, which are not the ones that were looked for.
    if (distribution->is_visible() && subject.environment.find_distribution(distribution->name) != distribution.get())
      continue;
    if (source_has_vanished(*distribution) && has_top_level_module(*distribution, dotted_name)) {
      return vanished_source_finding(subject, *distribution);
    }
    const std::vector<DamagedFile> missing = missing_files_of_module(subject, *distribution, module_path);
    if (!missing.empty()) return damaged_finding(subject, *distribution, missing);
  }
  return std::nullopt;
}

}  // namespace kilter
