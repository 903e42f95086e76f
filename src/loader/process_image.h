#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "loader/library.h"
#include "loader/link_map.h"
#include "loader/search.h"

namespace kilter {

/// The state behind a `LinkMap`. Objects are numbered in the order of loading, and the executable is 0.
class ProcessImage {
 public:
  explicit ProcessImage(const Searcher& searcher);

  /// After a failure the objects that were mapped are still there, until `roll_back`.
  tl::expected<std::string_view, LoadFailure> open(std::string_view name, LoadMode mode, std::string_view caller);
  void roll_back(size_t size);
  /// Maps and binds as much as it can, guessing at what a real process would have loaded, to fill the shared facts.
  void rehearse(std::string_view path);

  [[nodiscard]] size_t size() const { return objects_.size(); }
  [[nodiscard]] bool knows_system() const { return knows_system_; }
  [[nodiscard]] std::string_view path(uint32_t object) const { return objects_[object].file->path; }
  [[nodiscard]] std::optional<uint32_t> find(std::string_view name) const;
  [[nodiscard]] bool finds_symbol(std::string_view path, std::string_view symbol) const;
  [[nodiscard]] LoadedLibrary describe(uint32_t object) const;
  [[nodiscard]] std::vector<Candidate> candidates(std::string_view name, std::string_view requester) const;

 private:
  static constexpr uint32_t nobody = UINT32_MAX;

  struct Found {
    const LibraryFile* file = nullptr;
    FoundBy rule = FoundBy::path;
    uint32_t through = nobody;
  };

  struct Object : Found {
    std::string_view name;
    uint32_t requester = nobody;
    uint32_t opened_with = 0;
    /// Its range of `dependencies_`.
    uint32_t first_dependency = 0;
    uint32_t dependency_count = 0;
    /// It needs a library that is only supposed to be there, and that could define anything.
    bool has_unknown_dependency = false;
  };

  using Mapped = tl::expected<uint32_t, LoadFailure>;

  // process_image.cpp: finding and mapping files.
  void start();
  template <typename Visit>
  void search(std::string_view name, uint32_t requester, Visit visit) const;
  [[nodiscard]] Found locate(std::string_view name, uint32_t requester) const;
  /// Gives `nobody` for a library that is missing where that proves nothing.
  Mapped map(std::string_view name, uint32_t requester, uint32_t opened_with);
  uint32_t add(const Found& found, std::string_view name, uint32_t requester, uint32_t opened_with);
  void add_name(std::string_view name, uint32_t object);
  std::optional<LoadFailure> map_dependencies(uint32_t object);
  std::optional<LoadFailure> map_from(uint32_t first);
  [[nodiscard]] LoadFailure refuse(std::string_view name, const LibraryFile* file) const;

  // process_binding.cpp: versions and symbols.
  std::optional<LoadFailure> link(uint32_t root, LoadMode mode);
  [[nodiscard]] std::optional<LoadFailure> check_versions(uint32_t object) const;
  [[nodiscard]] std::optional<LoadFailure> check_demands(uint32_t object) const;
  [[nodiscard]] bool refuses_executable_stack() const;
  [[nodiscard]] bool belongs_to_interpreter(uint32_t object) const;
  [[nodiscard]] bool knows_scope(uint32_t root) const;
  [[nodiscard]] std::vector<std::vector<uint32_t>> bind_from(uint32_t root) const;
  [[nodiscard]] std::optional<LoadFailure> judge(uint32_t object, std::span<const uint32_t> unresolved,
                                                 bool lazy) const;
  [[nodiscard]] std::vector<uint32_t> relocation_order(uint32_t root) const;
  /// An object and all that it depends on, breadth first.
  [[nodiscard]] std::vector<uint32_t> closure(uint32_t root) const;
  [[nodiscard]] std::vector<std::string> requesters_of(uint32_t object) const;

  [[nodiscard]] const Library& library(uint32_t object) const { return *objects_[object].file->library; }
  [[nodiscard]] std::span<const uint32_t> dependencies(uint32_t object) const {
    return std::span(dependencies_).subspan(objects_[object].first_dependency, objects_[object].dependency_count);
  }
  [[nodiscard]] Candidate describe(const Found& found) const;

  const Searcher* searcher_;
  std::vector<Object> objects_;
  std::vector<uint32_t> dependencies_;
  /// By the hash of a soname, a requested name or a path, and by the id of a `Library`.
  tsl::robin_map<uint64_t, uint32_t> known_;
  Scope global_;
  bool knows_system_ = true;
  bool has_unknown_global_ = false;
  bool rehearsing_ = false;
};

}  // namespace kilter
