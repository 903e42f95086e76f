#include "checks/file_findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "elf/elf_file.h"
#include "environment/advice.h"
#include "environment/module_files.h"
#include "files/path.h"
#include "support/text.h"

namespace kilter {
namespace {

constexpr size_t most_files_shown = 3;
/// A write that a full disk or a crash stops ends on the boundary of a block.
constexpr uint64_t block_size = 4096;
/// Room for a licence header and a call to `extend_path`.
constexpr uint64_t longest_namespace_marker = 1024;

Damage judge_short_binary(const Tree& tree, const std::string& path) {
  const Result<std::string_view> bytes = tree.map(path);
  return !bytes || ElfFile::parse(*bytes) ? Damage::none : Damage::cut_short;
}

Damage judge_short_source(const Tree& tree, const std::string& path, uint64_t size) {
  if (size == 0) return Damage::cut_short;
  if (tree.read(path, {.offset = size - 1}).value_or("\n") == "\n") return Damage::none;
  return size % block_size == 0 ? Damage::cut_short : Damage::maybe_cut_short;
}

std::string_view shown_path(const Distribution& owner, std::string_view path) {
  return is_within(path, owner.site) ? path_below(path, owner.site) : path;
}

std::string_view describe(Damage damage) {
  if (damage == Damage::missing) return "missing";
  return damage == Damage::corrupt ? "corrupt" : "cut short";
}

void add_remainder(Finding& finding, size_t count) {
  if (count > most_files_shown) finding.evidence.push_back({"and", fmt::format("{} more", count - most_files_shown)});
}

}  // namespace

Damage find_damage(const Tree& tree, const std::string& path, const RecordedFile& file) {
  const FileInfo info = tree.stat(path);
  if (info.kind == FileKind::missing) {
    // Python imports bytecode that lies in the place of its source, which is how some images are slimmed.
    const bool has_bytecode = path.ends_with(".py") && tree.kind(path + "c") == FileKind::file;
    return has_bytecode ? Damage::none : Damage::missing;
  }
  if (info.kind != FileKind::file) return Damage::corrupt;
  if (!file.size || info.size >= *file.size) return Damage::none;
  return is_binary_name(base_name(path)) ? judge_short_binary(tree, path) : judge_short_source(tree, path, info.size);
}

bool contents_differ(const RecordedFile& one, const RecordedFile& other) {
  if (one.size && other.size && one.size != other.size) return true;
  const std::string_view hash = trim(one.hash, "=");
  const std::string_view other_hash = trim(other.hash, "=");
  return hash.size() == other_hash.size() && hash != other_hash;
}

bool is_namespace_marker(const Distribution& owner, const RecordedFile& file) {
  if (base_name(file.path) != "__init__.py" || file.size > longest_namespace_marker) return false;
  const std::string_view folder = parent_path(file.path);
  bool has_subpackage = false;
  for (const RecordedFile& other : owner.files()) {
    if (&other == &file || !is_within(other.path, folder) || other.path.ends_with(".pyc")) continue;
    if (parent_path(other.path) != folder) {
      has_subpackage = true;
    } else if (other.path.ends_with(".py") || is_extension_name(base_name(other.path))) {
      return file.size == 0;
    }
  }
  return has_subpackage;
}

bool source_has_vanished(const Distribution& distribution) {
  const std::optional<std::string>& source = distribution.editable_source();
  return source && distribution.tree().stat(*source).kind == FileKind::missing;
}

Finding damaged_finding(const Subject& subject, const Distribution& owner, std::span<const DamagedFile> files) {
  const DamagedFile& first = files.front();
  Finding finding{.code = Code::damaged_file,
                  .title = fmt::format("{} is damaged: {} is {}", owner.label(), shown_path(owner, first.path),
                                       describe(first.damage)),
                  .packages = {owner.name},
                  .advice = {{.command = reinstall_command(subject.environment, owner)}},
                  .need = Need{.kind = Need::Kind::file, .what = first.path, .provider = owner.name},
                  .cause = owner.info_path};
  for (const DamagedFile& file : files.first(std::min(files.size(), most_files_shown))) {
    finding.evidence.push_back({std::string(describe(file.damage)), std::string(shown_path(owner, file.path))});
  }
  add_remainder(finding, files.size());
  return finding;
}

Finding overwritten_finding(const Subject& subject, const Distribution& winner, const Distribution& loser,
                            std::span<const std::string> paths) {
  const auto [first, second] = std::minmax(winner.info_path, loser.info_path);
  Finding finding{.code = Code::overwritten_files,
                  .title = fmt::format("{} overwrote files of {}", winner.label(), loser.label()),
                  .packages = {loser.name},
                  .need = Need{.kind = Need::Kind::file, .what = paths.front(), .provider = loser.name},
                  .cause = first + '\n' + second};
  for (const std::string& path : paths.first(std::min(paths.size(), most_files_shown))) {
    finding.evidence.push_back({"both install", std::string(shown_path(winner, path))});
  }
  add_remainder(finding, paths.size());

  const Environment& environment = subject.environment;
  if (winner.name == loser.name) {
    finding.advice.push_back({fmt::format("Remove the record that {} left behind:", loser.label()),
                              fmt::format("rm -r {}", shell_quote(loser.info_path))});
    return finding;
  }
  finding.packages.push_back(winner.name);
  // Removing either takes the shared files with it, so the other must be installed again.
  const std::string removal =
      winner.is_from_conda() ? "" : uninstall_command(environment, std::array{winner.name}) + " && ";
  finding.advice.push_back({fmt::format("Only one of them can be installed. To keep {}:", loser.name),
                            removal + reinstall_command(environment, loser)});
  return finding;
}

Finding stale_finding(const Distribution& owner, const std::string& path) {
  return {.code = Code::damaged_file,
          .title =
              fmt::format("{} is no part of {}, and is imported as if it were", shown_path(owner, path), owner.label()),
          .packages = {owner.name},
          .evidence = {{"nothing lists", std::string(shown_path(owner, path))}},
          .advice = {{"If an earlier version left it behind, remove it:", "rm " + shell_quote(path)}},
          .need = Need{.kind = Need::Kind::file, .what = path, .asker = owner.name},
          .cause = owner.info_path + "\nstale"};
}

Finding vanished_source_finding(const Subject& subject, const Distribution& distribution) {
  const std::string source = distribution.editable_source().value_or("");
  return {.code = Code::damaged_file,
          .title = fmt::format("{} is an editable install whose source is gone", distribution.label()),
          .packages = {distribution.name},
          .evidence = {{"missing", source}},
          .advice = {{"Install it again from where its source is now, or remove it:",
                      uninstall_command(subject.environment, std::array{distribution.name})}},
          .need = Need{.kind = Need::Kind::file, .what = source, .provider = distribution.name},
          .cause = distribution.info_path};
}

}  // namespace kilter
