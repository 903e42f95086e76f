#include "environment/json_records.h"

#include <nlohmann/json.hpp>
#include <unordered_map>

#include "environment/digest.h"
#include "files/path.h"
#include "support/encoding.h"
#include "support/json.h"

namespace kilter {
namespace {

using nlohmann::json;

/// Conda records the size that a file had in the package, before it wrote the environment's path into it.
bool is_installed_unchanged(const json& entry) {
  const std::string_view installed = text_of(member(entry, "sha256_in_prefix"));
  return text_of(member(entry, "path_type")) == "hardlink" && member(entry, "prefix_placeholder").is_null() &&
         (installed.empty() || installed == text_of(member(entry, "sha256")));
}

}  // namespace

Result<Record> parse_conda_record(std::string_view text, std::string_view prefix, std::string_view site) {
  const json document = json::parse(text, nullptr, false);
  if (!document.is_object()) return fail("it is not a JSON object");
  Record record;
  const auto add = [&](std::string_view relative) -> RecordedFile& {
    const std::string path = join_path(prefix, relative);
    return record.files.emplace_back(
        RecordedFile{.path = record.keep(is_within(path, site) ? std::string(path_below(path, site)) : path)});
  };
  for (const json& path : member(document, "files")) add(text_of(path));

  // For packages that suit any Python, some versions of conda leave out the library's folder in `paths_data`.
  std::unordered_map<std::string_view, RecordedFile*> by_path;
  for (RecordedFile& file : record.files) by_path.emplace(file.path, &file);
  for (const json& entry : member(member(document, "paths_data"), "paths")) {
    const json& size = member(entry, "size_in_bytes");
    if (!size.is_number_unsigned() || !is_installed_unchanged(entry)) continue;
    const std::string_view relative = text_of(member(entry, "_path"));
    const std::string path = relative.starts_with("site-packages/")
                                 ? join_path(site, path_below(relative, "site-packages"))
                                 : join_path(prefix, relative);
    const auto found = by_path.find(is_within(path, site) ? path_below(path, site) : path);
    if (found == by_path.end()) continue;
    found->second->size = size.get<uint64_t>();
    found->second->hash = record.keep(record_hash(text_of(member(entry, "sha256"))));
  }
  return record;
}

std::optional<std::string> parse_editable_source(std::string_view text) {
  const json document = json::parse(text, nullptr, false);
  const json& editable = member(member(document, "dir_info"), "editable");
  std::string_view url = text_of(member(document, "url"));
  if (!editable.is_boolean() || !editable.get<bool>() || !url.starts_with("file://")) return std::nullopt;
  url.remove_prefix(std::min(url.find('/', std::string_view("file://").size()), url.size()));
  return url.empty() ? std::nullopt : std::optional(normal_path(percent_decode(url)));
}

}  // namespace kilter
