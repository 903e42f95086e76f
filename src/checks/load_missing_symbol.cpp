#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "checks/library_table.h"
#include "checks/load_case.h"
#include "elf/demangle.h"
#include "environment/advice.h"
#include "files/path.h"
#include "support/text.h"

// ELF does not record which library an unversioned symbol was meant to come from. Names tell: a mangled name starts
// with its namespaces and class, and C libraries use a prefix. The library that defines the nearest name is the one.

namespace kilter {
namespace {

/// Fewer shared characters than this are chance. It is the length of "3c10", or of "nccl".
constexpr size_t telling_prefix = 4;
constexpr size_t most_overloads = 64;

/// Without the marks of a nested name, a const method, a vtable or the like, which come before the namespace.
std::string_view scoped_part(std::string_view symbol) {
  const bool is_mangled = symbol.starts_with("_Z");
  const auto is_mark = [&](char c) { return c == '_' || (is_mangled && c >= 'A' && c <= 'Z' && c != 'S'); };
  return symbol.substr(std::ranges::find_if_not(symbol, is_mark) - symbol.begin());
}

size_t shared_prefix(std::string_view left, std::string_view right) {
  return std::ranges::mismatch(left, right).in1 - left.begin();
}

struct Neighbour {
  size_t shared;
  std::string_view name;
};

/// The names in a library that start most like the missing one, nearest first.
std::vector<Neighbour> neighbours_in(const LoadCase& load, std::string_view path) {
  const std::string_view wanted = scoped_part(load.failure.needed);
  std::vector<Neighbour> found;
  const auto is_near = [&](std::string_view name) {
    return shared_prefix(scoped_part(name), wanted) >= telling_prefix;
  };
  for (const std::string_view name : load.symbols(path)->defined_names(is_near)) {
    found.push_back({shared_prefix(scoped_part(name), wanted), name});
  }
  const auto kept = found.begin() + static_cast<std::ptrdiff_t>(std::min(found.size(), most_overloads));
  std::ranges::partial_sort(found, kept, std::greater(), &Neighbour::shared);
  found.erase(kept, found.end());
  return found;
}

/// The library that the asker's version need names for the missing symbol.
std::string_view find_versioned_provider(const LoadCase& load) {
  const std::string& version = load.failure.missing_symbols.front().version;
  for (const VersionNeed& need : load.symbols(load.asker)->version_needs()) {
    if (std::ranges::count(need.versions, version, &SymbolVersion::name) == 0) continue;
    if (const auto library = load.process.find(need.library)) return library->file.path;
  }
  return {};
}

/// Empty if nothing points to one.
std::string_view find_provider(const LoadCase& load) {
  if (const std::string_view named = find_versioned_provider(load); !named.empty()) return named;
  const std::vector<LoadedLibrary> dependencies = load.dependencies();
  // Inline functions put a dependency's names in the asker's own libraries too, so those count only as a last resort.
  std::pair<bool, size_t> best_score{false, 0};
  std::string_view best;
  for (const LoadedLibrary& library : dependencies) {
    const std::vector<Neighbour> neighbours = neighbours_in(load, library.file.path);
    if (neighbours.empty()) continue;
    const bool is_foreign = load.asker_owner == nullptr || load.owner(library.file.path) != load.asker_owner;
    if (const std::pair score{is_foreign, neighbours.front().shared}; score > best_score) {
      best_score = score;
      best = library.file.path;
    }
  }
  if (!best.empty()) return best;
  const std::string stem = "lib" + std::string(before(scoped_part(load.failure.needed), '_'));
  const auto namesake = std::ranges::find_if(
      dependencies, [&](const LoadedLibrary& library) { return base_name(library.file.path).starts_with(stem); });
  return namesake != dependencies.end() ? namesake->file.path : std::string_view();
}

/// The provider's function of the same name whose parameters are most alike. Empty if it has none.
std::string_view find_overload(const LoadCase& load, std::string_view provider) {
  const std::string wanted = load.needed_text();
  std::string_view best;
  size_t best_shared = 0;
  for (const Neighbour& neighbour : neighbours_in(load, provider)) {
    const std::string text = demangle(neighbour.name);
    const size_t shared = shared_prefix(text, wanted) + (text == wanted ? 1 : 0);
    if (before(text, '(') == before(wanted, '(') && shared > best_shared) {
      best = neighbour.name;
      best_shared = shared;
    }
  }
  return best;
}

/// What the asker declares of the provider, if the installed version does not meet it.
const Requirement* broken_pin(const LoadCase& load, const Distribution& provider) {
  const Requirement* pin = load.declared(provider.name);
  const auto version = Version::parse(provider.version);
  return pin != nullptr && version && !pin->specifiers.contains(*version) ? pin : nullptr;
}

/// How to get an asker and a provider that fit each other.
void advise_on_provider(const LoadCase& load, std::string_view path, Finding& finding) {
  const Environment& environment = load.subject.environment;
  const Distribution* provider = load.owner(path);
  if (provider == nullptr) {
    finding.advice.push_back({fmt::format("Use a newer {}, or a release of {} that was built for this one.",
                                          base_name(path), load.asker_name()),
                              {}});
  } else if (provider == load.asker_owner) {
    finding.advice.push_back({{}, reinstall_command(environment, *provider)});
  } else if (const Requirement* pin = broken_pin(load, *provider)) {
    finding.evidence.push_back({load.asker_label() + " declares", pin->text()});
    finding.advice.push_back({{}, install_command(environment, std::array{pin->text()})});
  } else if (provider->is_conda_only()) {
    finding.advice.push_back({{},
                              fmt::format("conda update --prefix {} {}", shell_quote(environment.python.prefix),
                                          shell_quote(provider->name))});
  } else if (load.asker_owner != nullptr) {
    // The newest need not fit, since an add-on may have been abandoned, so this gives no command.
    finding.advice.push_back(
        {fmt::format("Install releases of {} and {} that were made for each other.", load.asker_name(), provider->name),
         {}});
  } else {
    finding.advice.push_back({fmt::format("Build {} again, against {}.", load.asker_label(), provider->label()), {}});
  }
}

std::string mismatch_title(const LoadCase& load, std::string_view path) {
  const Distribution* provider = load.owner(path);
  if (provider == nullptr || provider == load.asker_owner) {
    return fmt::format("{} was built for another version of the library {}", load.asker_label(), base_name(path));
  }
  if (const Requirement* pin = broken_pin(load, *provider)) {
    return fmt::format("{} was built for {}, not {}", load.asker_label(), pin->text(), provider->version);
  }
  return fmt::format("{} was built for another {} than {}", load.asker_label(), provider->name, provider->version);
}

Finding wrong_provider(const LoadCase& load, std::string_view provider) {
  Finding finding = load.begin(Code::undefined_symbol, mismatch_title(load, provider));
  load.name_provider(finding, provider);
  const std::string_view overload = find_overload(load, provider);
  const bool asker_is_new = uses_cxx11_abi(load.failure.needed);
  const bool is_abi_split = demangle(overload) == load.needed_text() && uses_cxx11_abi(overload) != asker_is_new;
  if (!is_abi_split) {
    finding.evidence.push_back(
        {load.short_path(provider) + " has", overload.empty() ? "nothing of that name" : demangle(overload)});
    advise_on_provider(load, provider, finding);
    return finding;
  }
  finding.title = fmt::format("{} was compiled with other C++ settings than {}: {} the C++11 ABI", load.asker_label(),
                              load.label(provider), asker_is_new ? "with" : "without");
  finding.evidence.push_back(
      {load.short_path(provider) + " has", fmt::format("it only for _GLIBCXX_USE_CXX11_ABI={}", asker_is_new ? 0 : 1)});
  const Distribution* owner = load.owner(provider);
  if (owner != nullptr && broken_pin(load, *owner) != nullptr) {
    advise_on_provider(load, provider, finding);
  } else {
    finding.advice.push_back({fmt::format("Take both from the same source, or build {} with "
                                          "-D_GLIBCXX_USE_CXX11_ABI={}.",
                                          load.asker_name(), asker_is_new ? 0 : 1),
                              {}});
  }
  return finding;
}

/// A failure for which only the asker can be blamed.
Finding wrong_asker(const LoadCase& load, std::string title) {
  Finding finding = load.begin(Code::undefined_symbol, std::move(title));
  finding.cause = load.asker_label();
  if (load.asker_owner != nullptr) {
    finding.advice.push_back({{}, reinstall_command(load.subject.environment, *load.asker_owner)});
  } else {
    finding.advice.push_back({fmt::format("Build {} again in this environment.", load.asker_label()), {}});
  }
  return finding;
}

Finding no_provider(const LoadCase& load) {
  Finding finding =
      wrong_asker(load, load.asker_label() + " needs a function or variable that none of its libraries has");
  for (const std::string_view path : load.process.paths()) {
    if (!load.symbols(path)->defines(load.failure.needed)) continue;
    load.name_provider(finding, path);
    finding.evidence.push_back({load.short_path(path) + " has", "it, but is not among those libraries"});
    break;
  }
  return finding;
}

/// The system's copy of a library may have been loaded only because a distribution's is gone.
std::optional<Finding> blame_provider(const LoadCase& load, std::string_view provider) {
  if (provider.empty() || load.owner(provider) != nullptr) return load.blame(provider);
  for (const ListedCopy& copy : load.listed_copies(base_name(provider))) {
    const bool is_gone = load.subject.tree.kind(copy.path) == FileKind::missing;
    if (is_gone && base_name(copy.path) == base_name(provider)) return load.blame(copy.path);
  }
  return load.blame(provider);
}

/// The highest of the provider's versions in the same series as the missing one. Empty if it has none.
std::string newest_version(const LoadCase& load) {
  const std::string& needed = load.failure.needed;
  const std::string_view series = std::string_view(needed).substr(0, needed.find_first_of("0123456789"));
  std::string newest;
  for (const SymbolVersion& version : load.symbols(load.failure.culprit)->defined_versions()) {
    const std::string name(version.name);
    const bool is_numbered = name.starts_with(series) && name.find_first_of("0123456789") == series.size();
    if (is_numbered && strverscmp(name.c_str(), newest.c_str()) > 0) newest = name;
  }
  return newest;
}

}  // namespace

Finding diagnose_missing_symbol(const LoadCase& load) {
  const bool is_python = load.failure.needed.starts_with("Py") || load.failure.needed.starts_with("_Py");
  const std::string_view provider = is_python ? std::string_view() : find_provider(load);
  if (auto blamed = blame_provider(load, provider)) return std::move(*blamed);
  if (auto blamed = load.blame(load.asker)) return std::move(*blamed);
  if (is_python) {
    return wrong_asker(load, fmt::format("{} was built for another Python than this 3.{}", load.asker_label(),
                                         load.subject.environment.python.minor_version));
  }
  return provider.empty() ? no_provider(load) : wrong_provider(load, provider);
}

Finding diagnose_missing_version(const LoadCase& load) {
  const std::string& provider = load.failure.culprit;
  if (auto blamed = blame_provider(load, provider)) return std::move(*blamed);
  Finding finding =
      load.begin(Code::symbol_version, fmt::format("{} needs a newer {} than the one that it gets: {}",
                                                   load.asker_label(), plain_name(provider), load.failure.needed));
  load.name_provider(finding, provider);
  const std::string newest = newest_version(load);
  finding.evidence.push_back(
      {load.short_path(provider) + " has", newest.empty() ? "no such version" : "up to " + newest});
  if (load.failure.needed.starts_with("GLIBC_")) {
    finding.advice.push_back({fmt::format("The C library cannot be upgraded alone. Use a newer system or container, or "
                                          "a release of {} that was built for an older one.",
                                          load.asker_name()),
                              {}});
  } else {
    advise_on_provider(load, provider, finding);
  }
  return finding;
}

}  // namespace kilter
