#include "environment/distribution.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "environment/digest.h"
#include "environment/json_records.h"
#include "environment/module_files.h"
#include "files/path.h"
#include "support/search.h"
#include "support/text.h"

namespace kilter {
namespace {

/// The description that follows the headers is most of the file, and is not needed.
Result<std::string> read_headers(const Tree& tree, std::string_view path) {
  for (uint64_t length = 8192;; length *= 8) {
    Result<std::string> text = tree.read(path, {.length = length});
    if (!text || text->size() < length || has_all_headers(*text)) return text;
  }
}

auto as_malformed(std::string path) {
  return [path = std::move(path)](const Error& error) { return Error{path + " is malformed: " + error.message}; };
}

bool is_in_metadata_folder(const RecordedFile& file) {
  const std::string_view folder = before(file.path, '/');
  return folder.ends_with(".dist-info") || folder.ends_with(".egg-info");
}

/// pip's installed-files.txt, whose paths are relative to the .egg-info.
Record parse_installed_files(std::string_view text, std::string_view info_name) {
  Record record;
  for (const std::string_view line : split(text, '\n')) {
    if (!trim(line).empty())
      record.files.push_back({.path = record.keep(normal_path(join_path(info_name, trim(line))))});
  }
  return record;
}

Result<Record> parse_file_list(const Distribution& distribution, std::string_view text) {
  if (!distribution.is_from_conda()) {
    if (distribution.format == DistributionFormat::dist_info) return parse_record(text);
    return parse_installed_files(text, base_name(distribution.info_path));
  }
  const std::string_view prefix = parent_path(parent_path(distribution.conda_record));
  Result<Record> record = parse_conda_record(text, prefix, distribution.site);
  // Where pip has replaced or removed a Python package, conda's record of it stays behind and owns nothing.
  if (record && distribution.is_conda_only() && std::ranges::any_of(record->files, is_in_metadata_folder)) {
    std::erase_if(record->files, [](const RecordedFile& file) { return !file.path.starts_with('/'); });
  }
  return record;
}

}  // namespace

Distribution::Distribution(const Tree& tree, DistributionIdentity identity)
    : DistributionIdentity(std::move(identity)), tree_(&tree) {}

std::string Distribution::read_info(std::string_view file_name) const {
  return tree_->read(join_path(info_path, file_name)).value_or("");
}

std::string Distribution::metadata_path() const {
  if (format == DistributionFormat::dist_info) return join_path(info_path, "METADATA");
  return tree_->kind(info_path) == FileKind::directory ? join_path(info_path, "PKG-INFO") : info_path;
}

const Result<Metadata>& Distribution::metadata() const {
  return metadata_.get([&]() -> Result<Metadata> {
    if (!is_visible()) return Metadata{.name = name, .version = version};
    const std::string path = metadata_path();
    Result<Metadata> parsed = read_headers(*tree_, path).and_then([&](const std::string& text) {
      return parse_metadata(text).map_error(as_malformed(path));
    });
    if (parsed && format == DistributionFormat::egg_info && parsed->requirement_lines.empty()) {
      for (std::string& line : parse_egg_requirements(read_info("requires.txt")))
        parsed->add_requirement(std::move(line));
    }
    return parsed;
  });
}

std::span<const Requirement> Distribution::requirements() const {
  return metadata() ? metadata()->requirements : std::span<const Requirement>();
}

const std::vector<EntryPoint>& Distribution::entry_points() const {
  return entry_points_.get([&] { return parse_entry_points(read_info("entry_points.txt")); });
}

const std::vector<std::string>& Distribution::top_level_modules() const {
  return top_level_modules_.get([&] { return find_top_level_modules(*this); });
}

const std::optional<std::string>& Distribution::editable_source() const {
  return editable_source_.get([&]() -> std::optional<std::string> {
    if (!egg_link.empty()) return site;
    // A conda package may carry the direct_url.json of the machine that built it.
    const std::string text = conda_record.empty() ? read_info("direct_url.json") : std::string();
    return text.empty() ? std::nullopt : parse_editable_source(text);
  });
}

bool Distribution::is_from_conda() const {
  if (conda_record.empty() || format != DistributionFormat::dist_info) return !conda_record.empty();
  // INSTALLER may name the tool that built the conda package. Then conda's list must know this very RECORD.
  return is_from_conda_.get([&] {
    return trim(read_info("INSTALLER")) == "conda" ||
           holds_bytes(tree_->map(conda_record).value_or(""), hex_digest(read_info("RECORD")));
  });
}

std::string Distribution::record_path() const {
  if (is_from_conda()) return conda_record;
  return join_path(info_path, format == DistributionFormat::dist_info ? "RECORD" : "installed-files.txt");
}

const Result<std::string_view>& Distribution::record_text() const {
  return record_text_.get([&]() -> Result<std::string_view> {
    // The longest real lists have a few megabytes.
    constexpr size_t largest = size_t{64} << 20U;
    const std::string path = record_path();
    Result<std::string_view> text = tree_->map(path);
    if (text && text->size() > largest) return cannot_read(path, "it is larger than 64 MiB");
    return text || tree_->stat(path).kind != FileKind::missing ? text : std::string_view();
  });
}

const Result<Record>& Distribution::record() const {
  return record_.get([&] {
    return record_text().and_then(
        [&](std::string_view text) { return parse_file_list(*this, text).map_error(as_malformed(record_path())); });
  });
}

std::span<const RecordedFile> Distribution::files() const {
  return record() ? record()->files : std::span<const RecordedFile>();
}

std::string Distribution::path_of(const RecordedFile& file) const {
  std::string path = join_path(site, file.path);
  return contains(file.path, "./") || contains(file.path, "//") ? normal_path(path) : path;
}

bool Distribution::may_list(std::string_view start) const {
  const std::string_view text = record_text().value_or("");
  if (is_from_conda()) return holds_bytes(text, join_path(base_name(site), start));
  if (format != DistributionFormat::dist_info) return holds_bytes(text, start);
  return text.starts_with(start) || holds_bytes(text, std::string("\n").append(start));
}

const RecordedFile* Distribution::find_file(std::string_view path) const {
  const std::string_view file_name = base_name(path);
  const bool is_possible =
      is_within(path, site) ? may_list(path_below(path, site)) : holds_bytes(record_text().value_or(""), file_name);
  if (!is_possible) return nullptr;
  const auto found = std::ranges::find_if(
      files(), [&](const RecordedFile& file) { return file.path.ends_with(file_name) && path_of(file) == path; });
  return found == files().end() ? nullptr : &*found;
}

}  // namespace kilter
