#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "files/open_file.h"

namespace kilter {

struct TarEntry {
  enum class Kind : uint8_t { file, directory, symbolic_link, hard_link, other };

  Kind kind = Kind::other;
  bool executable = false;
  /// Absolute and normal: no spelling leads out of the archive.
  std::string path;
  /// A symbolic link's as it is written, and a hard link's in the form of `path`.
  std::string target;
  /// Of a file. It has no `file` if that is stored sparsely.
  Extent contents;
};

/// Of all the layers of one image, which are held in memory together.
inline constexpr uint64_t most_tar_members = 1'200'000;
tl::unexpected<Error> too_many_members();

/// What has been listed so far. Threads may share it.
struct TarTally {
  std::atomic<uint64_t> members = 0;
  std::atomic<uint64_t> name_bytes = 0;
};

/// The members of an uncompressed archive, in order. Only their headers are read.
Result<std::vector<TarEntry>> list_tar(const Extent& archive, TarTally& tally);

}  // namespace kilter
