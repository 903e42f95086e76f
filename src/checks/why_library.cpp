#include <algorithm>

#include "checks/why_trace.h"
#include "files/path.h"
#include "loader/library.h"
#include "support/text.h"

namespace kilter {
namespace {

std::string rule_name(FoundBy rule) {
  constexpr const char* names[] = {"path",    "ld-preload",  "rpath",         "ld-library-path",
                                   "runpath", "ld-so-cache", "default-folder"};
  return names[static_cast<size_t>(rule)];
}

std::string rule_phrase(const Candidate& file) {
  switch (file.rule) {
    case FoundBy::path: return "by its path";
    case FoundBy::preload: return "by LD_PRELOAD";
    case FoundBy::rpath: return "by the RPATH of " + std::string(file.through);
    case FoundBy::library_path: return "by LD_LIBRARY_PATH";
    case FoundBy::runpath: return "by the RUNPATH of " + std::string(file.through);
    case FoundBy::cache: return "by ld.so.cache";
    case FoundBy::default_folder: break;
  }
  return "in a default folder";
}

class LibrarySearch final : public NameSearch {
 public:
  LibrarySearch(const Subject& subject, const std::string& name)
      : subject_(subject), part_(base_name(name)), binaries_(installed_binaries(subject)) {}

  std::vector<std::string> likely_askers() override {
    std::vector<const Binary*> askers;
    for (const Binary& binary : binaries_) {
      if (matches(binary.path) || !needs_of(binary).empty()) askers.push_back(&binary);
    }
    return modules_that_load(subject_.environment, askers);
  }

  void collect(const Trace& trace, Resolutions& found) override {
    const std::vector<LoadedLibrary> loaded = trace.link_map->libraries();
    for (const LoadedLibrary& library : loaded) {
      if (matches(library.name) || matches(library.file.path) || matches(soname_of(library.file.path))) {
        found.add(describe(trace, loaded, library));
      }
    }
    for (const imports::Failure* failure : trace.failures) {
      const LoadFailure* load = failure->load.get();
      if (load == nullptr || load->fault > LoadFault::truncated || !matches(load->needed)) continue;
      // Code that preloads a library after a first try has failed does get it.
      if (trace.link_map->find(base_name(load->needed))) continue;
      Resolution missing{.kind = NameKind::library,
                         .name = std::string(base_name(load->needed)),
                         .status = Resolution::Status::missing,
                         .explanation = load->message,
                         .chains = {trace.from_failure(*failure)}};
      if (!load->culprit.empty()) missing.losers.push_back({{load->culprit}, "cannot be loaded"});
      add_installed_copies(missing, "is not on the search path");
      found.add(std::move(missing));
    }
  }

  void add_unused(Resolutions& found) override {
    const auto add = [&](std::string_view name, std::vector<Chain> chains) {
      if (found.has(name)) return;
      Resolution unused{.kind = NameKind::library, .name = std::string(name), .chains = std::move(chains)};
      add_system_copies(unused);
      add_installed_copies(unused, "is installed");
      if (!unused.chains.empty() || !unused.losers.empty()) found.add(std::move(unused));
    };
    for (const Binary& binary : binaries_) {
      if (matches(binary.path)) add(soname_of(binary.path), {});
      for (const std::string_view name : needs_of(binary)) add(base_name(name), {{{{binary.path}, "needs"}}});
    }
    if (found.all.empty() && !part_.empty()) add(part_, {});
  }

 private:
  [[nodiscard]] bool matches(std::string_view name) const { return !part_.empty() && contains(base_name(name), part_); }

  /// The name of the file if it has none.
  [[nodiscard]] std::string_view soname_of(std::string_view path) const {
    const Library* library = subject_.libraries.libraries().at(path).library;
    return library != nullptr && !library->dynamic().soname.empty() ? library->dynamic().soname : base_name(path);
  }

  [[nodiscard]] std::vector<std::string_view> needs_of(const Binary& binary) const {
    std::vector<std::string_view> names;
    if (binary.library == nullptr) return names;
    std::ranges::copy_if(binary.library->dynamic().needed, std::back_inserter(names),
                         [&](std::string_view name) { return matches(name); });
    return names;
  }

  void add_loser(Resolution& resolution, std::string_view path, std::string reason) const {
    const auto is_same = [&](const LosingCopy& known) { return is_same_file(subject_.tree, known.file.path, path); };
    if (is_same_file(subject_.tree, resolution.winner.path, path) || std::ranges::any_of(resolution.losers, is_same)) {
      return;
    }
    resolution.losers.push_back({{std::string(path)}, std::move(reason)});
  }

  void add_installed_copies(Resolution& resolution, const char* reason) const {
    for (const Binary& binary : binaries_) {
      const bool has_soname = binary.library != nullptr && binary.library->dynamic().soname == resolution.name;
      if (!has_soname && base_name(binary.path) != resolution.name) continue;
      const bool is_gone = subject_.tree.stat(binary.path).kind == FileKind::missing;
      add_loser(resolution, binary.path, is_gone ? "was installed, and is gone" : reason);
    }
  }

  void add_system_copies(Resolution& resolution) const {
    const LinkMap started(subject_.libraries, subject_.environment.python.executable);
    for (const Candidate& copy : started.candidates(resolution.name)) {
      if (!copy.passed_over) add_loser(resolution, copy.path, "can be found " + rule_phrase(copy));
    }
  }

  /// What a search on behalf of `asker` meets. Whatever comes before the winner lost only by being asked for too late.
  void add_searched_copies(const Trace& trace, std::string_view asker, Resolution& resolution) const {
    bool is_past_winner = false;
    for (const Candidate& copy : trace.link_map->candidates(resolution.name, asker)) {
      std::string reason = "would be found " + rule_phrase(copy);
      reason += is_past_winner ? ", which comes later in the search" : ", but that name was loaded already";
      add_loser(resolution, copy.path, copy.passed_over ? "is unreadable, or for another kind of machine" : reason);
      is_past_winner |= is_same_file(subject_.tree, copy.path, resolution.winner.path);
    }
  }

  [[nodiscard]] Resolution describe(const Trace& trace, const std::vector<LoadedLibrary>& loaded,
                                    const LoadedLibrary& library) const {
    const std::string_view path = library.file.path;
    Resolution resolution{.kind = NameKind::library,
                          .name = std::string(contains(library.name, "/") ? soname_of(path) : library.name),
                          .status = Resolution::Status::found,
                          .winner = {std::string(path)},
                          .rule = rule_name(library.file.rule),
                          .explanation = rule_phrase(library.file),
                          .chains = trace.openers_of(path)};
    add_searched_copies(trace, library.requester, resolution);
    for (const LoadedLibrary& asker : loaded) {
      if (std::ranges::count(asker.dependencies, path) == 0) continue;
      resolution.chains.push_back(trace.from_library(asker.file.path, "needs"));
      add_searched_copies(trace, asker.file.path, resolution);
    }
    // The one that it was loaded for decided which copy the others get.
    if (library.opened_with != path) {
      std::ranges::stable_partition(resolution.chains,
                                    [&](const Chain& chain) { return chain[0].file.path == library.requester; });
    }
    add_installed_copies(resolution, "is not on the search path");
    return resolution;
  }

  const Subject& subject_;
  std::string part_;
  std::vector<Binary> binaries_;
};

}  // namespace

std::unique_ptr<NameSearch> search_library(const Subject& subject, const std::string& name) {
  return std::make_unique<LibrarySearch>(subject, name);
}

}  // namespace kilter
