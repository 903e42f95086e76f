#pragma once

#include <string>
#include <string_view>

#include "support/result.h"

// The few commands that change this machine's files do it here. A `HostTree` that has listed a folder does not see it.

namespace kilter {

/// Ends the name of a file that is not whole yet. No file of the user's is likely to have it.
inline constexpr const char* draft_suffix = ".kilter-draft";

/// Makes any missing parents. A reader sees the old contents or the new, even if the machine stops meanwhile. A
/// device or a pipe is not replaced.
Result<void> write_file(const std::string& path, std::string_view contents);
/// Renames a folder over whatever is at `to`, once its files have reached the disk.
Result<void> move_folder(const std::string& from, const std::string& to);
/// Moves a file, or a folder's contents into the folder at `to`, and makes any missing parents. Wherever it stops,
/// each file is whole in one of the two places, and calling it again finishes the move.
Result<void> move_merging(const std::string& from, const std::string& to);
/// Lets everybody read and run a file, or a folder and all in it.
Result<void> open_to_all(const std::string& path);
/// Removes a file, or a folder and all in it, following no link. It need not exist.
Result<void> remove_path(const std::string& path);

/// Keeps other kilter processes waiting while a folder is being changed, and leaves no file behind.
class FolderLock {
 public:
  explicit FolderLock(const std::string& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  int descriptor_;
};

}  // namespace kilter
