// Only modules and libraries are judged. Images are routinely slimmed of tests, documents and bytecode, and wheels
// often collide on a stray README, all without harm. One `stat` of each file finds both the missing and the short.

#include "checks/installed_files.h"

#include <fmt/core.h>
#include <tsl/robin_map.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "checks/file_findings.h"
#include "environment/advice.h"
#include "environment/module_files.h"
#include "files/path.h"
#include "support/hash.h"
#include "support/text.h"

namespace kilter {
namespace {

/// What one distribution's list and the disk say, before any other distribution is considered.
struct Inspection {
  const Distribution* owner = nullptr;
  std::vector<const RecordedFile*> code;
  std::vector<DamagedFile> damaged;
};

bool is_accessory(const Distribution& owner, std::string_view path) {
  const std::string_view top = before(before(path, '/'), '.');
  if (is_accessory_name(top) && normalize_name(top) != owner.name) return true;
  return std::ranges::any_of(split(path.substr(top.size()), '/'), is_test_or_document_name);
}

std::vector<const RecordedFile*> find_code(const Distribution& owner) {
  std::vector<const RecordedFile*> code;
  std::string_view last_folder;
  bool folder_is_accessory = false;
  for (const RecordedFile& file : owner.files()) {
    const std::string_view name = base_name(file.path);
    // Scripts and examples that are installed outside site-packages cannot be imported.
    const bool is_module = name.ends_with(".py") && !file.path.starts_with("..") && !file.path.starts_with('/');
    if (!is_module && !is_binary_name(name)) continue;
    const std::string_view folder = file.path.substr(0, file.path.size() - name.size());
    if (std::exchange(last_folder, folder) != folder) folder_is_accessory = is_accessory(owner, folder);
    const bool skipped =
        folder.empty() ? is_accessory(owner, name) : folder_is_accessory || is_test_or_document_name(before(name, '.'));
    if (!skipped) code.push_back(&file);
  }
  return code;
}

Inspection inspect(const Tree& tree, const Distribution& owner) {
  Inspection inspection{.owner = &owner, .code = find_code(owner)};
  for (const RecordedFile* listed : inspection.code) {
    const RecordedFile& file = *listed;
    std::string path = owner.path_of(file);
    const Damage damage = find_damage(tree, path, file);
    if (damage == Damage::none || damage == Damage::maybe_cut_short || is_namespace_marker(owner, file)) continue;
    // `pip install --target` records the scripts and data of a wheel at places where it did not put them.
    if (damage != Damage::missing || !file.path.starts_with(".."))
      inspection.damaged.push_back({std::move(path), damage});
  }
  // A library says more about what is broken than the first module in alphabetical order does.
  std::ranges::stable_partition(inspection.damaged,
                                [](const DamagedFile& file) { return !file.path.ends_with(".py"); });
  return inspection;
}

/// For each pair of inspections, by index, the paths that both list with different contents.
using Collisions = std::map<std::pair<size_t, size_t>, std::vector<std::string>>;

Collisions find_collisions(std::span<const Inspection> inspections) {
  struct Entry {
    size_t inspection;
    const RecordedFile* file;
  };
  size_t total = 0;
  for (const Inspection& inspection : inspections) total += inspection.code.size();
  tsl::robin_map<uint64_t, Entry> first_entries(2 * total);
  std::map<uint64_t, std::vector<Entry>> shared;
  for (size_t index = 0; index < inspections.size(); ++index) {
    const uint64_t site = hash_text(inspections[index].owner->site);
    for (const RecordedFile* file : inspections[index].code) {
      const uint64_t key = mix_hashes(site, hash_text(file->path));
      const auto [first, is_new] = first_entries.try_emplace(key, Entry{index, file});
      if (!is_new) shared.try_emplace(key, 1, first->second).first->second.push_back({index, file});
    }
  }
  Collisions collisions;
  for (const auto& [key, entries] : shared) {
    for (auto later = entries.begin(); later != entries.end(); ++later) {
      const Distribution& owner = *inspections[later->inspection].owner;
      for (const Entry& earlier : std::span(entries.begin(), later)) {
        if (earlier.inspection == later->inspection || !contents_differ(*earlier.file, *later->file)) continue;
        if (is_namespace_marker(owner, *later->file) ||
            is_namespace_marker(*inspections[earlier.inspection].owner, *earlier.file))
          continue;
        collisions[{earlier.inspection, later->inspection}].push_back(owner.path_of(*later->file));
      }
    }
  }
  return collisions;
}

bool is_extension(std::string_view path) { return is_extension_name(base_name(path)); }

std::optional<Finding> judge_collision(const Subject& subject, const Distribution& one, const Distribution& other,
                                       std::vector<std::string> paths) {
  std::erase_if(paths, [&](const std::string& path) { return subject.tree.kind(path) != FileKind::file; });
  if (paths.empty()) return std::nullopt;
  std::ranges::sort(paths, {}, [](const std::string& path) {
    return std::tuple(!is_extension(path), path.ends_with(".py"), std::string_view(path));
  });
  const std::vector<const Distribution*> owners = subject.environment.owners(paths.front());
  // With three that collide, each loser is reported against the winner alone.
  if (owners.empty() || (owners.front() != &one && owners.front() != &other)) return std::nullopt;
  Finding finding = overwritten_finding(subject, *owners.front(), owners.front() == &one ? other : one, paths);
  if (!is_extension(paths.front()) || one.name == other.name) finding.severity = Severity::warning;
  return finding;
}

/// A short file may be another distribution's whole copy, and a missing one may belong to a version that is gone.
std::optional<Finding> judge_damage(const Subject& subject, const Inspection& inspection,
                                    std::span<const Inspection> all) {
  if (inspection.damaged.empty()) return std::nullopt;
  const Distribution& owner = *inspection.owner;
  const auto supersedes = [&](const Inspection& other) {
    return other.owner->name == owner.name && other.owner->site == owner.site && other.damaged.empty() &&
           !other.code.empty();
  };
  if (std::ranges::any_of(all, supersedes)) return std::nullopt;
  std::vector<DamagedFile> damaged = inspection.damaged;
  std::erase_if(damaged, [&](const DamagedFile& file) {
    if (file.damage == Damage::missing) return false;
    const std::vector<Claim> claims = subject.environment.claims(file.path);
    return !claims.empty() && claims.front().file->size == subject.tree.stat(file.path).size;
  });
  if (damaged.empty()) return std::nullopt;
  Finding finding = damaged_finding(subject, owner, damaged);
  const Distribution* imported = subject.environment.find_distribution(owner.name);
  if (imported != nullptr && imported->site != owner.site) finding.severity = Severity::warning;
  return finding;
}

/// An extension module is imported in preference to the source beside it. One that was compiled in place works, so
/// this is only a warning until an import fails.
std::optional<Finding> find_stale_extension(const Subject& subject, const Inspection& inspection) {
  const Distribution& owner = *inspection.owner;
  std::set<std::string_view> folders;
  std::set<std::string_view> listed;
  for (const RecordedFile* file : inspection.code) {
    if (!file->path.ends_with(".so")) continue;
    listed.insert(file->path);
    if (is_extension(file->path) && contains(file->path, "/")) folders.insert(parent_path(file->path));
  }
  for (const std::string_view folder : folders) {
    const Directory* listing = subject.tree.list(join_path(owner.site, folder));
    if (listing == nullptr) continue;
    for (const DirectoryEntry& entry : listing->entries()) {
      const std::string_view stem = before(entry.name, '.');
      if (std::ranges::count(subject.environment.python.extension_suffixes, entry.name.substr(stem.size())) == 0)
        continue;
      const std::string relative = join_path(folder, entry.name);
      if (listed.contains(relative) || listing->find(std::string(stem) + ".py") != FileKind::file) continue;
      const std::string path = join_path(owner.site, relative);
      if (!subject.environment.claims(path).empty()) continue;
      Finding finding = stale_finding(owner, path);
      finding.severity = Severity::warning;
      return finding;
    }
  }
  return std::nullopt;
}

std::optional<Finding> judge_metadata(const Subject& subject, const Distribution& owner) {
  if (owner.metadata() && owner.record()) return std::nullopt;
  const Error& error = owner.metadata() ? owner.record().error() : owner.metadata().error();
  return Finding{.severity = Severity::warning,
                 .code = Code::damaged_file,
                 .title = fmt::format("the metadata of {} is damaged", owner.label()),
                 .packages = {owner.name},
                 .evidence = {{"because", error.message}},
                 .advice = {{.command = reinstall_command(subject.environment, owner)}},
                 .cause = owner.info_path + "\nmetadata"};
}

}  // namespace

std::vector<Finding> check_installed_files(const Subject& subject) {
  // Conda's C libraries are judged when something loads them: their lists are huge, and users prune them on purpose.
  std::vector<Inspection> inspections;
  for (const auto& distribution : subject.environment.distributions) {
    if (!distribution->is_conda_only()) inspections.push_back({.owner = distribution.get()});
  }
  subject.workers.for_each(inspections.size(),
                           [&](size_t i) { inspections[i] = inspect(subject.tree, *inspections[i].owner); });
  std::vector<Finding> findings;
  const auto add = [&](std::optional<Finding> finding) {
    if (finding) findings.push_back(*std::move(finding));
  };
  for (auto& [pair, paths] : find_collisions(inspections)) {
    add(judge_collision(subject, *inspections[pair.first].owner, *inspections[pair.second].owner, std::move(paths)));
  }
  for (const Inspection& inspection : inspections) {
    const Distribution& owner = *inspection.owner;
    add(source_has_vanished(owner) ? vanished_source_finding(subject, owner)
                                   : judge_damage(subject, inspection, inspections));
    add(find_stale_extension(subject, inspection));
    add(judge_metadata(subject, owner));
  }
  return findings;
}

}  // namespace kilter
