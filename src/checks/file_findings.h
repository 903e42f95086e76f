#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "checks/subject.h"
#include "findings/finding.h"

// What the check of all installed files and the blame for one failed import share: how a file is judged, and the
// wording and causes of the findings, which must agree for the two to merge.

namespace kilter {

enum class Damage : uint8_t {
  none,
  missing,
  cut_short,
  /// Source that is shorter than it was and stops in mid-line. An editor can leave that too, so it proves nothing
  /// alone.
  maybe_cut_short,
  corrupt,
};

struct DamagedFile {
  std::string path;
  Damage damage = Damage::none;
};

/// Compares the file at `path` with its entry. A file that was only patched or stripped is not damaged.
Damage find_damage(const Tree& tree, const std::string& path, const RecordedFile& file);
/// Whether two entries for one path are known to describe different bytes.
bool contents_differ(const RecordedFile& one, const RecordedFile& other);
/// Whether `file` is an `__init__.py` that only opens a namespace, which many distributions write and any may remove.
bool is_namespace_marker(const Distribution& owner, const RecordedFile& file);
/// Whether the project folder of an editable install is gone.
bool source_has_vanished(const Distribution& distribution);

Finding damaged_finding(const Subject& subject, const Distribution& owner, std::span<const DamagedFile> files);
/// `paths` are those that both list with different contents. The copy of the first that is on disk is `winner`'s.
Finding overwritten_finding(const Subject& subject, const Distribution& winner, const Distribution& loser,
                            std::span<const std::string> paths);
Finding stale_finding(const Distribution& owner, const std::string& path);
Finding vanished_source_finding(const Subject& subject, const Distribution& distribution);

}  // namespace kilter
