#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "elf/ld_cache.h"
#include "loader/library.h"
#include "machine/machine.h"
#include "support/memo.h"

namespace kilter {

/// A list of folders, such as one RPATH, with what has been found in it.
class SearchPath {
 public:
  SearchPath(const Libraries& libraries, std::vector<std::string> folders)
      : libraries_(libraries), folders_(std::move(folders)) {}

  /// The next file called `name` after `skipped` others, whatever it holds. Null if there is none.
  [[nodiscard]] const LibraryFile* find(std::string_view name, size_t skipped) const;

 private:
  struct Hit {
    const LibraryFile* file;
    size_t folder;
  };

  [[nodiscard]] Hit scan(std::string_view name, size_t first_folder) const;

  const Libraries& libraries_;
  std::vector<std::string> folders_;  // only those that exist, each after its hardware subfolders
  Memo<Hit> first_hits_;
};

/// Where the loader of one executable looks for libraries. Any thread may use it.
class Searcher {
 public:
  Searcher(const Libraries& libraries, const Machine& machine, std::string_view executable);

  [[nodiscard]] const Libraries& libraries() const { return libraries_; }
  [[nodiscard]] const Machine& machine() const { return machine_; }
  /// With its links resolved, as `$ORIGIN` has it.
  [[nodiscard]] const LibraryFile& executable() const { return executable_; }
  /// Null if the tree has no glibc loader for the executable.
  [[nodiscard]] const LibraryFile* loader() const { return loader_; }
  /// Whether a search goes on past this file: it is absent, unreadable, or for another kind of machine.
  [[nodiscard]] bool passes_over(const LibraryFile& file) const;

  /// The file at a name with a slash in it, as `asker` means it.
  [[nodiscard]] const LibraryFile& at(std::string_view name, const LibraryFile& asker) const;
  /// The RUNPATH of a library, or else its RPATH.
  [[nodiscard]] const SearchPath& own_path(const LibraryFile& owner) const;
  /// LD_LIBRARY_PATH.
  [[nodiscard]] const SearchPath& library_path() const { return *library_path_; }
  /// What ld.so.cache gives for `name`, or null.
  [[nodiscard]] const LibraryFile* cached(std::string_view name) const;
  [[nodiscard]] const SearchPath& default_path() const;
  [[nodiscard]] bool is_in_default_folder(std::string_view path) const;
  /// Whether the file is one of this machine's system libraries, while another system is described.
  [[nodiscard]] bool is_only_the_hosts(const LibraryFile& file) const;
  /// LD_PRELOAD, then /etc/ld.so.preload.
  [[nodiscard]] const std::vector<std::string>& preloads() const { return preloads_; }
  /// A copy of `text` that lives as long as the searcher.
  [[nodiscard]] std::string_view keep(std::string_view text) const;

 private:
  void read_loader();
  void choose_hardware_folders();
  void read_preloads();
  [[nodiscard]] std::string expand(std::string_view text, const LibraryFile& owner) const;
  [[nodiscard]] const SearchPath& parse_path(std::string_view list, const LibraryFile& owner) const;
  [[nodiscard]] std::vector<std::string> existing_folders(const std::string& folder) const;
  void add_legacy_folders(const std::string& folder, size_t first, std::vector<std::string>& folders) const;

  const Libraries& libraries_;
  const Machine& machine_;
  const LibraryFile& executable_;
  const LibraryFile* loader_ = nullptr;
  std::string architecture_;
  std::string platform_;
  std::string lib_;  // $LIB
  std::vector<std::string> default_folders_;
  std::vector<std::string> hwcaps_;
  std::vector<std::string> legacy_hwcaps_;
  std::vector<std::string> preloads_;
  Lazy<LdCache> ld_cache_;
  Lazy<const SearchPath*> default_path_;
  Memo<const LibraryFile*> cached_;
  Memo<std::vector<std::string>> folders_;
  Memo<std::unique_ptr<SearchPath>> paths_;
  Memo<const SearchPath*> own_paths_;
  Memo<std::string> kept_;
  const SearchPath* library_path_ = nullptr;
};

}  // namespace kilter
