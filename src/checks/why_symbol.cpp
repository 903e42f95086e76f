// A reference binds to the first definition in its scope: the global libraries in the order of loading, and then the
// library that was given to dlopen with all that it needs, breadth first.

#include <algorithm>
#include <cstring>
#include <map>

#include "checks/why_trace.h"
#include "elf/demangle.h"
#include "loader/library.h"
#include "support/memo.h"
#include "support/search.h"
#include "support/text.h"

namespace kilter {
namespace {

/// A symbol as it is in a file, or as a programmer would write it, with or without its namespace and parameters.
class SymbolPattern {
 public:
  explicit SymbolPattern(std::string text) : text_(std::move(text)), squeezed_(replace_all(text_, " ", "")) {
    // Mangling keeps each identifier whole, so the longest rules out most symbols before any is demangled.
    constexpr std::string_view letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
    const std::string_view qualified = before(before(text_, '('), '<');
    for (const std::string_view part : split(after_last(trim(qualified), ' '), ':')) {
      const std::string_view word = part.substr(0, part.find_first_not_of(letters));
      const bool is_abbreviated = contains(" std operator string basic_string ostream istream iostream allocator ",
                                           " " + std::string(word) + " ");
      if (!is_abbreviated && word.size() >= clue_.size()) clue_ = word;
    }
  }

  [[nodiscard]] bool may_be_in(std::string_view strings) const { return holds_bytes(strings, clue_); }

  [[nodiscard]] bool matches(std::string_view symbol) const {
    if (symbol == text_) return true;
    if (!symbol.starts_with("_Z") || !contains(symbol, clue_)) return false;
    const std::string plain = replace_all(demangle(symbol), " ", "");
    for (size_t at = plain.find(squeezed_); at != std::string::npos; at = plain.find(squeezed_, at + 1)) {
      const std::string_view head = std::string_view(plain).substr(0, at);
      const std::string_view tail = std::string_view(plain).substr(at + squeezed_.size());
      const bool starts = head.empty() || (head.ends_with("::") && head.find_first_of("(<") == std::string_view::npos);
      if (starts && (tail.empty() || tail == "const" || tail.starts_with('('))) return true;
    }
    return false;
  }

 private:
  std::string text_;
  std::string squeezed_;
  std::string clue_;
};

/// The symbols of one file that match.
struct Mentions {
  std::vector<std::string_view> defined;
  std::vector<uint32_t> required;
};

class SymbolSearch final : public NameSearch {
 public:
  SymbolSearch(const Subject& subject, std::string name) : subject_(subject), pattern_(std::move(name)) {}

  std::vector<std::string> likely_askers() override {
    std::vector<const Binary*> askers;
    for (const Binary& binary : binaries()) {
      if (!mentions(binary.path).required.empty()) askers.push_back(&binary);
    }
    return modules_that_load(subject_.environment, askers);
  }

  void collect(const Trace& trace, Resolutions& found) override {
    const std::vector<LoadedLibrary> loaded = trace.link_map->libraries();
    for (const LoadedLibrary& asker : loaded) {
      note_definitions(asker.file.path);
      for (const uint32_t index : mentions(asker.file.path).required) {
        found.add(bind(trace, loaded, asker, symbols(asker.file.path).query(index)));
      }
    }
    for (const imports::Failure* failure : trace.failures) {
      if (!failure->load) continue;
      for (const MissingSymbol& symbol : failure->load->missing_symbols) {
        if (!pattern_.matches(symbol.name)) continue;
        found.add(begin(symbol.name, Resolution::Status::missing, {trace.from_failure(*failure)}));
      }
    }
  }

  void add_unused(Resolutions& found) override {
    for (const Binary& binary : binaries()) {
      note_definitions(binary.path);
      for (const uint32_t index : mentions(binary.path).required) {
        const std::string_view name = symbols(binary.path).name(index);
        if (!found.has(name)) found.add(begin(name, Resolution::Status::unused, {{{{binary.path}, "needs"}}}));
      }
    }
    for (const auto& [name, paths] : definers_) {
      if (!found.has(name)) found.add(begin(name, Resolution::Status::unused, {}));
    }
    for (Resolution& resolution : found.all) {
      const bool is_unused = resolution.status == Resolution::Status::unused;
      for (const std::string& path : definers_[resolution.name]) {
        const auto is_same = [&](const LosingCopy& known) {
          return is_same_file(subject_.tree, known.file.path, path);
        };
        if (is_same({resolution.winner}) || std::ranges::any_of(resolution.losers, is_same)) continue;
        resolution.losers.push_back({{path}, is_unused ? "defines it" : "defines it, outside the asker's scope"});
      }
    }
  }

 private:
  const std::vector<Binary>& binaries() {
    return binaries_.get([&] {
      std::vector<Binary> all = installed_binaries(subject_);
      subject_.workers.for_each(all.size(), [&](size_t i) { std::ignore = mentions(all[i].path); });
      return all;
    });
  }

  [[nodiscard]] const SymbolTable& symbols(std::string_view path) const {
    return subject_.libraries.libraries().at(path).library->symbols();
  }

  [[nodiscard]] const Mentions& mentions(std::string_view path) const {
    return mentions_.get(path, [&] {
      Mentions found;
      const Library* library = subject_.libraries.libraries().at(path).library;
      if (library == nullptr || !pattern_.may_be_in(library->dynamic().strings)) return found;
      const SymbolTable& table = library->symbols();
      found.defined = table.defined_names([&](std::string_view name) { return pattern_.matches(name); });
      std::ranges::copy_if(table.required(), std::back_inserter(found.required),
                           [&](uint32_t index) { return pattern_.matches(table.name(index)); });
      return found;
    });
  }

  void note_definitions(std::string_view path) {
    for (const std::string_view name : mentions(path).defined) definers_[std::string(name)].emplace(path);
  }

  static Resolution begin(std::string_view name, Resolution::Status status, std::vector<Chain> chains) {
    return {.kind = NameKind::symbol,
            .name = std::string(name),
            .demangled = demangle(name),
            .status = status,
            .explanation = status == Resolution::Status::missing ? "no library in the asker's scope defines it" : "",
            .chains = std::move(chains)};
  }

  /// Each library with whether it is there as a global one.
  static std::vector<std::pair<std::string_view, bool>> scope_of(const std::vector<LoadedLibrary>& loaded,
                                                                 const LoadedLibrary& asker) {
    const auto path_of = [](const LoadedLibrary& library) { return library.file.path; };
    const bool came_at_start = asker.opened_with == loaded.front().file.path;
    std::vector<std::pair<std::string_view, bool>> scope;
    for (const LoadedLibrary& library : loaded) {
      const bool is_later =
          came_at_start ? library.opened_with != asker.opened_with : library.file.path == asker.opened_with;
      if (is_later) break;
      if (library.global) scope.emplace_back(library.file.path, true);
    }
    std::vector<std::string_view> group{asker.opened_with};
    for (size_t next = 0; next < group.size(); ++next) {
      scope.emplace_back(group[next], false);
      for (const std::string_view path : std::ranges::find(loaded, group[next], path_of)->dependencies) {
        if (std::ranges::count(group, path) == 0) group.push_back(path);
      }
    }
    return scope;
  }

  [[nodiscard]] Resolution bind(const Trace& trace, const std::vector<LoadedLibrary>& loaded,
                                const LoadedLibrary& asker, const SymbolQuery& query) const {
    std::vector<Chain> chains{trace.from_library(asker.file.path, "needs")};
    std::optional<Resolution> bound;
    for (const auto& [path, is_global] : scope_of(loaded, asker)) {
      if (!symbols(path).find(query) || (bound && bound->winner.path == path)) continue;
      if (bound) {
        bound->losers.push_back({{std::string(path)}, "defines it, later in the scope"});
        continue;
      }
      bound = begin(query.name, Resolution::Status::found, chains);
      bound->winner = {std::string(path)};
      bound->rule = is_global ? "global-scope" : "local-scope";
      bound->explanation =
          is_global ? "first among the global libraries" : "first among the libraries that load with the asker";
    }
    return bound ? std::move(*bound) : begin(query.name, Resolution::Status::missing, std::move(chains));
  }

  const Subject& subject_;
  SymbolPattern pattern_;
  Lazy<std::vector<Binary>> binaries_;
  Memo<Mentions> mentions_;
  std::map<std::string, std::set<std::string>> definers_;
};

}  // namespace

std::unique_ptr<NameSearch> search_symbol(const Subject& subject, std::string name) {
  return std::make_unique<SymbolSearch>(subject, std::move(name));
}

}  // namespace kilter
