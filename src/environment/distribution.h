#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "files/tree.h"
#include "packaging/metadata.h"
#include "packaging/record.h"
#include "support/memo.h"
#include "support/result.h"

namespace kilter {

enum class DistributionFormat : uint8_t {
  dist_info,
  egg_info,
  conda,
  egg_link,  // whose target is gone, so that only the name is known
};

/// What the name of a distribution's metadata folder tells.
struct DistributionIdentity {
  std::string name;  // normalised
  std::string version;
  /// The entry of sys.path that it is found in. For a conda package, the environment's site-packages.
  std::string site;
  /// Its .dist-info, its .egg-info (which may be a file), or its record in conda-meta.
  std::string info_path;
  DistributionFormat format = DistributionFormat::dist_info;
  /// Its record in conda-meta. Empty if it has none.
  std::string conda_record;
  /// The .egg-link through which `setup.py develop` installed it. Empty if there is none.
  std::string egg_link;
};

/// Something that is installed. Each method reads what it needs once, and any thread may call it.
class Distribution : public DistributionIdentity {
 public:
  Distribution(const Tree& tree, DistributionIdentity identity);

  /// Such a package owns files, but `importlib.metadata` does not see it.
  [[nodiscard]] bool is_conda_only() const { return format == DistributionFormat::conda; }
  /// Whether `importlib.metadata` sees it.
  [[nodiscard]] bool is_visible() const { return !is_conda_only() && format != DistributionFormat::egg_link; }
  /// Such as "torch 2.4.0".
  [[nodiscard]] std::string label() const { return version.empty() ? name : name + " " + version; }

  [[nodiscard]] const Result<Metadata>& metadata() const;
  /// Empty if `metadata` fails.
  [[nodiscard]] std::span<const Requirement> requirements() const;
  [[nodiscard]] const std::vector<EntryPoint>& entry_points() const;
  /// The dotted names that are its own to import, sorted. Namespace packages are descended: `google.protobuf`.
  /// Folders that were shipped by mistake, such as a top-level `tests`, are left out.
  [[nodiscard]] const std::vector<std::string>& top_level_modules() const;
  /// The project folder of an editable install, whether or not it still exists.
  [[nodiscard]] const std::optional<std::string>& editable_source() const;
  /// Whether conda's record, and not a later installer's, describes its files.
  [[nodiscard]] bool is_from_conda() const;

  /// Fails if the list is there and cannot be read. It is empty where none is kept, as by Debian.
  [[nodiscard]] const Result<Record>& record() const;
  /// Empty if `record` fails.
  [[nodiscard]] std::span<const RecordedFile> files() const;
  /// Absolute and normal.
  [[nodiscard]] std::string path_of(const RecordedFile& file) const;
  /// The entry for an absolute, normal path, or null. A list that cannot hold it is not parsed.
  [[nodiscard]] const RecordedFile* find_file(std::string_view path) const;
  /// False if its list has no path that starts with `start`, relative to `site`. Far cheaper than `files`.
  [[nodiscard]] bool may_list(std::string_view start) const;
  /// Whether it has a list of files that is not empty, without parsing it.
  [[nodiscard]] bool keeps_list() const { return !record_text().value_or("").empty(); }

  /// A file of the metadata folder, such as "top_level.txt". Empty if there is none.
  [[nodiscard]] std::string read_info(std::string_view file_name) const;
  [[nodiscard]] std::string metadata_path() const;
  [[nodiscard]] std::string record_path() const;
  [[nodiscard]] const Tree& tree() const { return *tree_; }

 private:
  [[nodiscard]] const Result<std::string_view>& record_text() const;

  const Tree* tree_;
  Lazy<Result<Metadata>> metadata_;
  Lazy<std::vector<EntryPoint>> entry_points_;
  Lazy<std::vector<std::string>> top_level_modules_;
  Lazy<std::optional<std::string>> editable_source_;
  Lazy<bool> is_from_conda_;
  Lazy<Result<std::string_view>> record_text_;
  Lazy<Result<Record>> record_;
};

}  // namespace kilter
