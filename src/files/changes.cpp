#include "files/changes.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>
#include <vector>

#include "files/path.h"

namespace kilter {
namespace {

Result<void> outcome(std::string_view action, const std::string& path, std::error_code error) {
  if (!error) return {};
  return fail("cannot " + std::string(action) + " " + path + ": " + error.message());
}

std::error_code last_error() { return {errno, std::generic_category()}; }

std::error_code write_and_flush(const std::string& path, std::string_view contents) {
  FILE* file = std::fopen(path.c_str(), "wbxe");
  if (file == nullptr) return last_error();
  const bool written = std::fwrite(contents.data(), 1, contents.size(), file) == contents.size() &&
                       std::fflush(file) == 0 && fsync(fileno(file)) == 0;
  const std::error_code error = written ? std::error_code() : last_error();
  std::fclose(file);
  return error;
}

void flush_files_in(const std::string& folder) {
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    const int descriptor = open(entry->path().c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0) continue;
    fsync(descriptor);
    close(descriptor);
  }
}

}  // namespace

Result<void> write_file(const std::string& path, std::string_view contents) {
  const std::string draft = path + draft_suffix;
  std::error_code unknown;
  if (std::filesystem::is_other(path, unknown)) return fail("cannot write " + path + ": not a regular file");
  std::error_code error;
  std::filesystem::create_directories(parent_path(path), error);
  unlink(draft.c_str());
  if (!error) error = write_and_flush(draft, contents);
  if (!error) std::filesystem::rename(draft, path, error);
  if (error) unlink(draft.c_str());
  return outcome("write", path, error);
}

Result<void> move_folder(const std::string& from, const std::string& to) {
  flush_files_in(from);
  std::error_code error;
  std::filesystem::remove_all(to, error);
  if (!error) std::filesystem::rename(from, to, error);
  return outcome("write", to, error);
}

Result<void> move_merging(const std::string& from, const std::string& to) {
  namespace fs = std::filesystem;
  std::error_code error;
  fs::create_directories(parent_path(to), error);
  if (rename(from.c_str(), to.c_str()) == 0) {
    // Renaming a file onto another hard link to it does nothing.
    unlink(from.c_str());
    return {};
  }
  const std::error_code refusal = last_error();
  // A container's file system cannot rename a folder of its image, only the files in it.
  if (fs::is_directory(fs::symlink_status(from, error))) {
    fs::create_directory(to, from, error);
    if (error) return outcome("move", from, refusal);
    const std::vector<fs::path> entries(fs::directory_iterator(from, error), {});
    for (const fs::path& entry : entries) {
      if (Result<void> moved = move_merging(entry, to / entry.filename()); !moved) return moved;
    }
    return outcome("move", from, rmdir(from.c_str()) == 0 ? std::error_code() : last_error());
  }
  if (refusal != std::errc::cross_device_link) return outcome("move", from, refusal);
  const std::string draft = to + draft_suffix;
  unlink(draft.c_str());
  fs::copy(from, draft, fs::copy_options::copy_symlinks, error);
  if (!error) fs::rename(draft, to, error);
  if (error || !fs::remove(from, error)) unlink(draft.c_str());
  return outcome("move", from, error);
}

Result<void> open_to_all(const std::string& path) {
  constexpr auto mode = static_cast<std::filesystem::perms>(0755);
  std::error_code error;
  std::error_code unlisted;
  std::filesystem::permissions(path, mode, error);
  for (std::filesystem::recursive_directory_iterator entry(path, unlisted), end; !error && entry != end;
       entry.increment(unlisted)) {
    std::filesystem::permissions(entry->path(), mode, error);
  }
  return outcome("write", path, error);
}

Result<void> remove_path(const std::string& path) {
  std::error_code error;
  std::filesystem::remove_all(path, error);
  return outcome("remove", path, error);
}

FolderLock::FolderLock(const std::string& folder) : descriptor_(open(folder.c_str(), O_RDONLY | O_CLOEXEC)) {
  // Some network file systems have no locks, which is no reason to refuse.
  if (descriptor_ >= 0) flock(descriptor_, LOCK_EX);
}

FolderLock::~FolderLock() {
  if (descriptor_ >= 0) close(descriptor_);
}

}  // namespace kilter
