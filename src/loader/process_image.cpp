#include "loader/process_image.h"

#include <algorithm>
#include <tuple>

#include "loader/described_machine.h"
#include "support/hash.h"
#include "support/text.h"

// How glibc finds a library (elf/dl-load.c, `_dl_map_object`). An object that is already loaded under that name or
// soname wins before any search, which is why import order matters. Otherwise it tries, in order:
//
//   1. unless the requester has a RUNPATH: the RPATH of the requester, of each object up the chain that needed it,
//      and of the executable. The chain ends at the object that was given to dlopen;
//   2. LD_LIBRARY_PATH;
//   3. the requester's own RUNPATH;
//   4. ld.so.cache, then the default folders.

namespace kilter {
namespace {

uint64_t key_of(const Library& library) { return mix_hashes(library.id(), 0); }

LoadFailure failure_of(LoadFault fault, std::string_view name, std::string_view subject, std::string_view reason) {
  return {.fault = fault, .message = std::string(subject) + ": " + std::string(reason), .needed = std::string(name)};
}

/// Why dlopen refuses a sound ELF file. Empty if it does not.
std::string_view objection_to(const Library& library) {
  if (!library.file().is_relocatable()) return "cannot dynamically load executable";
  if ((library.dynamic().flags_1 & DF_1_PIE) != 0) return "cannot dynamically load position-independent executable";
  if ((library.dynamic().flags_1 & DF_1_NOOPEN) != 0) return "shared object cannot be dlopen()ed";
  return {};
}

}  // namespace

ProcessImage::ProcessImage(const Searcher& searcher)
    : searcher_(&searcher), knows_system_(searcher.loader() != nullptr && !searcher.machine().described.system) {
  if (searcher.executable().library != nullptr) start();
}

void ProcessImage::start() {
  add({&searcher_->executable()}, searcher_->executable().path, nobody, 0);
  if (knows_system_) add({searcher_->loader()}, searcher_->loader()->spelling, 0, 0);
  for (const std::string& name : searcher_->preloads()) {
    // The loader only warns of a preload that it cannot load.
    const size_t next = objects_.size();
    if (map(name, 0, 0).value_or(nobody) == next) objects_.back().rule = FoundBy::preload;
  }
  if (map_from(0)) knows_system_ = false;
  for (uint32_t object = 0; object < objects_.size(); ++object) global_.add(library(object));
}

/// Calls `visit` with each file called `name`, until it returns true.
template <typename Visit>
void ProcessImage::search(std::string_view name, uint32_t requester, Visit visit) const {
  const auto visit_path = [&](const SearchPath& folders, FoundBy rule, uint32_t through) {
    size_t skipped = 0;
    for (const LibraryFile* file = folders.find(name, 0); file != nullptr; file = folders.find(name, ++skipped)) {
      if (visit(Found{file, rule, through})) return true;
    }
    return false;
  };
  const auto visit_rpath = [&](uint32_t owner) {
    const DynamicSection& dynamic = library(owner).dynamic();
    return dynamic.rpath && !dynamic.runpath &&
           visit_path(searcher_->own_path(*objects_[owner].file), FoundBy::rpath, owner);
  };

  const bool has_runpath = requester != nobody && library(requester).dynamic().runpath;
  if (requester != nobody && !has_runpath) {
    for (uint32_t owner = requester; owner != nobody;) {
      if (visit_rpath(owner)) return;
      owner = objects_[owner].opened_with == owner ? nobody : objects_[owner].requester;
    }
    const bool reached_executable = objects_[requester].opened_with == 0;
    if (!reached_executable && searcher_->executable().library != nullptr && visit_rpath(0)) return;
  }
  if (visit_path(searcher_->library_path(), FoundBy::library_path, nobody)) return;
  if (has_runpath && visit_path(searcher_->own_path(*objects_[requester].file), FoundBy::runpath, requester)) return;

  if (searcher_->machine().described.system) return;
  const bool uses_defaults = requester == nobody || (library(requester).dynamic().flags_1 & DF_1_NODEFLIB) == 0;
  const LibraryFile* cached = searcher_->cached(name);
  if (cached != nullptr && (uses_defaults || !searcher_->is_in_default_folder(cached->path)) &&
      visit(Found{cached, FoundBy::cache})) {
    return;
  }
  if (uses_defaults) visit_path(searcher_->default_path(), FoundBy::default_folder, nobody);
}

/// The file at which the search ends. Failing that, the first that it passed over, if any.
ProcessImage::Found ProcessImage::locate(std::string_view name, uint32_t requester) const {
  if (contains(name, "/")) {
    return {&searcher_->at(name, requester != nobody ? *objects_[requester].file : searcher_->executable())};
  }
  Found result;
  search(name, requester, [&](const Found& found) {
    const bool ends = !searcher_->passes_over(*found.file);
    if (ends || result.file == nullptr) result = found;
    return ends;
  });
  if (rehearsing_ && result.file == nullptr) result.file = searcher_->libraries().seen_as(name);
  return result;
}

std::optional<uint32_t> ProcessImage::find(std::string_view name) const {
  const auto found = known_.find(hash_text(name));
  return found != known_.end() ? std::optional(found->second) : std::nullopt;
}

void ProcessImage::add_name(std::string_view name, uint32_t object) {
  // With a token in it, one name means a different file to each requester.
  if (!name.empty() && !name.starts_with('$')) known_.try_emplace(hash_text(name), object);
}

uint32_t ProcessImage::add(const Found& found, std::string_view name, uint32_t requester, uint32_t opened_with) {
  const auto object = static_cast<uint32_t>(objects_.size());
  objects_.push_back({found, name, requester, opened_with});
  known_.try_emplace(key_of(library(object)), object);
  add_name(name, object);
  add_name(found.file->path, object);
  add_name(library(object).dynamic().soname, object);
  return object;
}

ProcessImage::Mapped ProcessImage::map(std::string_view name, uint32_t requester, uint32_t opened_with) {
  if (const auto loaded = find(name)) return *loaded;
  if (is_of_described_driver(searcher_->machine(), name)) return nobody;
  const Found found = locate(name, requester);
  if (found.file != nullptr && searcher_->is_only_the_hosts(*found.file)) return nobody;
  const bool is_missing = found.file == nullptr || searcher_->passes_over(*found.file);
  if (is_missing && !knows_system_ && !contains(name, "/")) return nobody;
  if (is_missing || found.file->library == nullptr) return tl::unexpected(refuse(name, found.file));

  if (const auto same = known_.find(key_of(*found.file->library)); same != known_.end()) {
    const uint32_t object = same->second;
    add_name(name, object);
    return object;
  }
  if (!objection_to(*found.file->library).empty()) return tl::unexpected(refuse(name, found.file));
  return add(found, name, requester, opened_with);
}

LoadFailure ProcessImage::refuse(std::string_view name, const LibraryFile* file) const {
  LoadFailure failure =
      failure_of(LoadFault::not_found, name, name, "cannot open shared object file: No such file or directory");
  if (file == nullptr || !file->exists) return failure;
  if (file->library != nullptr) {
    if (!searcher_->passes_over(*file)) {
      failure = failure_of(LoadFault::invalid_file, name, name, objection_to(*file->library));
    }
  } else if (!file->fault) {
    failure = failure_of(LoadFault::not_found, name, name, "cannot open shared object file: Permission denied");
  } else if (const ElfFault fault = *file->fault; fault.kind == ElfFault::Kind::other_class) {
    failure = failure_of(LoadFault::not_found, name, name, fault.reason);
  } else {
    const bool truncated = fault.kind == ElfFault::Kind::truncated;
    failure =
        failure_of(truncated ? LoadFault::truncated : LoadFault::invalid_file, name, file->spelling, fault.reason);
  }
  failure.culprit = file->path;
  return failure;
}

std::optional<LoadFailure> ProcessImage::map_dependencies(uint32_t object) {
  const DynamicSection& dynamic = library(object).dynamic();
  objects_[object].first_dependency = static_cast<uint32_t>(dependencies_.size());
  const auto depend_on = [&](const Mapped& mapped) {
    if (mapped.value_or(nobody) == nobody) return;
    dependencies_.push_back(*mapped);
    ++objects_[object].dependency_count;
  };
  for (const std::string_view name : dynamic.needed) {
    Mapped mapped = map(name, object, objects_[object].opened_with);
    if (!mapped && !rehearsing_) {
      mapped.error().requesters = requesters_of(object);
      return std::move(mapped.error());
    }
    if (mapped == nobody && !is_basic_library(name)) objects_[object].has_unknown_dependency = true;
    depend_on(mapped);
  }
  for (const std::string_view name : dynamic.filters) depend_on(map(name, object, objects_[object].opened_with));
  return std::nullopt;
}

/// New objects join the end of the list, so walking it is the loader's breadth-first order.
std::optional<LoadFailure> ProcessImage::map_from(uint32_t first) {
  for (uint32_t object = first; object < objects_.size(); ++object) {
    if (auto failure = map_dependencies(object)) return failure;
  }
  return std::nullopt;
}

tl::expected<std::string_view, LoadFailure> ProcessImage::open(std::string_view name, LoadMode mode,
                                                               std::string_view caller) {
  if (name.empty()) return searcher_->executable().path;
  const uint32_t requester = find(caller).value_or(searcher_->executable().library != nullptr ? 0 : nobody);
  const auto next = static_cast<uint32_t>(objects_.size());
  const auto fail_with = [&](LoadFailure failure) {
    if (requester != nobody) failure.caller = path(requester);
    return tl::unexpected(std::move(failure));
  };

  Mapped root = map(name, requester, next);
  if (!root) return fail_with(std::move(root.error()));
  if (*root == nobody) {
    has_unknown_global_ |= mode.global && !is_basic_library(name);
    return searcher_->keep(name);
  }
  if (*root == next) {
    objects_[next].name = name == path(next) ? path(next) : searcher_->keep(name);
    // dlerror has nothing to say here, and ctypes words it so.
    if (mode.only_if_loaded) return fail_with({.message = "dlopen() error", .needed = std::string(name)});
    if (auto failure = map_from(next)) return fail_with(std::move(*failure));
    if (auto failure = link(next, mode)) return fail_with(std::move(*failure));
  }
  if (mode.global) {
    for (const uint32_t object : closure(*root)) global_.add(library(object));
    has_unknown_global_ = !knows_scope(*root);
  }
  return path(*root);
}

void ProcessImage::roll_back(size_t size) {
  if (size == objects_.size()) return;
  while (objects_.size() > size) {
    dependencies_.resize(dependencies_.size() - objects_.back().dependency_count);
    objects_.pop_back();
  }
  for (auto entry = known_.begin(); entry != known_.end();) {
    entry = entry->second >= size ? known_.erase(entry) : std::next(entry);
  }
}

void ProcessImage::rehearse(std::string_view path) {
  rehearsing_ = true;
  const auto root = static_cast<uint32_t>(objects_.size());
  const bool binds = knows_system_ || searcher_->machine().described.system;
  if (!binds || map(path, 0, root).value_or(nobody) != root || map_from(root)) return;
  std::ignore = bind_from(root);
}

std::vector<std::string> ProcessImage::requesters_of(uint32_t object) const {
  std::vector<std::string> chain{std::string(path(object))};
  for (; objects_[object].opened_with != object; object = objects_[object].requester) {
    chain.emplace(chain.begin(), path(objects_[object].requester));
  }
  return chain;
}

Candidate ProcessImage::describe(const Found& found) const {
  return {found.file->path, found.rule, found.through != nobody ? path(found.through) : std::string_view(),
          searcher_->passes_over(*found.file)};
}

LoadedLibrary ProcessImage::describe(uint32_t object) const {
  const Object& loaded = objects_[object];
  LoadedLibrary description{.file = describe(static_cast<const Found&>(loaded)),
                            .name = loaded.name,
                            .requester = loaded.requester != nobody ? path(loaded.requester) : std::string_view(),
                            .opened_with = path(loaded.opened_with),
                            .global = global_.contains(library(object))};
  for (const uint32_t dependency : dependencies(object)) description.dependencies.push_back(path(dependency));
  return description;
}

std::vector<Candidate> ProcessImage::candidates(std::string_view name, std::string_view requester) const {
  std::vector<Candidate> met;
  const auto note = [&](const Found& found) {
    const auto is_repeat = [&](const Candidate& earlier) { return earlier.path == found.file->path; };
    if (found.file->exists && std::ranges::none_of(met, is_repeat)) met.push_back(describe(found));
    return false;
  };
  const uint32_t asker = find(requester).value_or(searcher_->executable().library != nullptr ? 0 : nobody);
  if (contains(name, "/")) {
    note(locate(name, asker));
  } else {
    search(name, asker, note);
  }
  return met;
}

}  // namespace kilter
