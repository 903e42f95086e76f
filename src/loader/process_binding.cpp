#include <algorithm>

#include "loader/described_machine.h"
#include "loader/process_image.h"
#include "machine/hardware.h"
#include "support/text.h"

// Once every file is mapped, glibc checks each new object's version needs against the files that were found, and then
// relocates, dependencies first. A symbol may come from the global scope or from anything that the opened object
// depends on, so a library can use a sibling that it does not name.

namespace kilter {

std::vector<uint32_t> ProcessImage::closure(uint32_t root) const {
  std::vector<uint32_t> order{root};
  std::vector<bool> seen(objects_.size());
  seen[root] = true;
  for (size_t next = 0; next < order.size(); ++next) {
    for (const uint32_t dependency : dependencies(order[next])) {
      if (!seen[dependency]) order.push_back(dependency);
      seen[dependency] = true;
    }
  }
  return order;
}

std::optional<LoadFailure> ProcessImage::link(uint32_t root, LoadMode mode) {
  for (uint32_t object = root; object < objects_.size(); ++object) {
    if (auto failure = check_demands(object)) return failure;
  }
  for (uint32_t object = root; object < objects_.size(); ++object) {
    if (auto failure = check_versions(object)) return failure;
  }
  if (!knows_system_ && (!searcher_->machine().described.system || !knows_scope(root))) return std::nullopt;
  const auto unresolved = bind_from(root);
  if (std::ranges::all_of(unresolved, [](const auto& symbols) { return symbols.empty(); })) return std::nullopt;

  const bool lazy = mode.lazy && searcher_->machine().variable("LD_BIND_NOW").value_or("").empty();
  for (const uint32_t object : relocation_order(root)) {
    if (object < root) continue;
    if (auto failure = judge(object, unresolved[object - root], lazy)) return failure;
  }
  return std::nullopt;
}

bool ProcessImage::knows_scope(uint32_t root) const {
  const auto is_unknown = [&](uint32_t object) { return objects_[object].has_unknown_dependency; };
  return knows_system_ || (!has_unknown_global_ && std::ranges::none_of(closure(root), is_unknown));
}

/// A described system would have its own Python, built for it.
bool ProcessImage::belongs_to_interpreter(uint32_t object) const {
  return contains(path(objects_[object].opened_with), "/lib-dynload/");
}

/// From 2.41, dlopen no longer makes the stack executable. It may already be, since the start (NEWS of 2.41 and 2.42).
bool ProcessImage::refuses_executable_stack() const {
  const Machine& machine = searcher_->machine();
  if (std::is_lt(compare_dotted(machine.glibc_version, "2.41"))) return false;
  if (contains(machine.variable("GLIBC_TUNABLES").value_or(""), "glibc.rtld.execstack=2")) return false;
  for (uint32_t object = 0; object < objects_.size() && objects_[object].opened_with == 0; ++object) {
    if (library(object).file().needs_executable_stack()) return false;
  }
  return true;
}

/// What a file's program headers demand of the machine.
std::optional<LoadFailure> ProcessImage::check_demands(uint32_t object) const {
  const Machine& machine = searcher_->machine();
  const ElfFile& file = library(object).file();
  const auto refusal = [&](LoadFault fault, std::string_view subject, const char* reason, std::string needed) {
    return LoadFailure{.fault = fault,
                       .message = std::string(subject) + reason,
                       .requesters = requesters_of(object),
                       .needed = std::move(needed),
                       .culprit = std::string(path(object))};
  };
  if (file.needs_executable_stack() && refuses_executable_stack()) {
    return refusal(LoadFault::executable_stack, objects_[object].name,
                   ": cannot enable executable stack as shared object requires: Invalid argument",
                   "an executable stack");
  }
  const int level = machine.cpu_level == 0 || machine.cpu_level == 4 ? 0 : file.needed_cpu_level();
  if (level > machine.cpu_level && std::is_gteq(compare_dotted(machine.glibc_version, "2.33"))) {
    return refusal(LoadFault::cpu_level, objects_[object].file->spelling, ": CPU ISA level is lower than required",
                   "x86-64-v" + std::to_string(level));
  }
  return std::nullopt;
}

std::optional<LoadFailure> ProcessImage::check_versions(uint32_t object) const {
  const auto needs = library(object).symbols().version_needs();
  for (size_t i = 0; i < needs.size(); ++i) {
    const auto provider = find(needs[i].library);
    std::string version;
    if (provider) {
      if (const SymbolVersion* missing = library(object).missing_version(i, library(*provider)))
        version = missing->name;
    } else if (searcher_->machine().described.system && !belongs_to_interpreter(object)) {
      version = find_missing_version(searcher_->machine(), needs[i]);
    }
    if (version.empty()) continue;
    std::string message(provider ? objects_[*provider].file->spelling : needs[i].library);
    message += ": version `" + version + "' not found (required by " + objects_[object].file->spelling + ")";
    return LoadFailure{.fault = LoadFault::missing_version,
                       .message = std::move(message),
                       .requesters = requesters_of(object),
                       .needed = version,
                       .culprit = std::string(provider ? path(*provider) : needs[i].library)};
  }
  return std::nullopt;
}

/// The unresolved symbols of each object from `root` on.
std::vector<std::vector<uint32_t>> ProcessImage::bind_from(uint32_t root) const {
  Scope scope = global_;
  for (const uint32_t object : closure(root)) scope.add(library(object));

  std::vector<std::vector<uint32_t>> unresolved(objects_.size() - root);
  std::vector<const Library*> likely;
  const auto bind = [&](uint32_t object) {
    likely.clear();
    for (const uint32_t dependency : dependencies(object)) likely.push_back(&library(dependency));
    unresolved[object - root] = library(object).unresolved(scope, likely);
  };
  // A worker that is rehearsing the same load and this thread then share the work.
  std::vector<uint32_t> postponed;
  for (uint32_t object = root; object < objects_.size(); ++object) {
    if (library(object).is_being_bound()) {
      postponed.push_back(object);
    } else {
      bind(object);
    }
  }
  if (!rehearsing_) std::ranges::for_each(postponed, bind);
  return unresolved;
}

/// An unresolved symbol fails the load only if a relocation needs it now.
std::optional<LoadFailure> ProcessImage::judge(uint32_t object, std::span<const uint32_t> unresolved, bool lazy) const {
  if (unresolved.empty()) return std::nullopt;
  const Library& asker = library(object);
  LoadFailure failure{.fault = LoadFault::undefined_symbol};
  for (const SymbolUse& use : asker.uses()) {
    const bool deferred = lazy && use.deferrable && !asker.dynamic().binds_now;
    if (deferred || !std::ranges::binary_search(unresolved, use.symbol)) continue;
    const SymbolQuery query = asker.symbols().query(use.symbol);
    failure.missing_symbols.push_back(
        {std::string(query.name), query.version != nullptr ? std::string(query.version->name) : std::string()});
  }
  if (failure.missing_symbols.empty()) return std::nullopt;
  const MissingSymbol& first = failure.missing_symbols.front();
  failure.needed = first.name;
  failure.message = objects_[object].file->spelling + ": undefined symbol: " + first.name;
  if (!first.version.empty()) failure.message += ", version " + first.version;
  failure.requesters = requesters_of(object);
  return failure;
}

/// The order of elf/dl-sort-maps.c: depth first, starting from the last object found, each after what it needs.
std::vector<uint32_t> ProcessImage::relocation_order(uint32_t root) const {
  struct Visit {
    uint32_t object;
    size_t next_dependency;
  };
  std::vector<uint32_t> order;
  std::vector<bool> seen(objects_.size());
  std::vector<Visit> stack;
  const auto enter = [&](uint32_t object) {
    if (!seen[object]) stack.push_back({object, 0});
    seen[object] = true;
  };
  const std::vector<uint32_t> members = closure(root);
  for (size_t i = members.size(); i > 0; --i) {
    for (enter(members[i - 1]); !stack.empty();) {
      const auto needed = dependencies(stack.back().object);
      if (stack.back().next_dependency < needed.size()) {
        enter(needed[stack.back().next_dependency++]);
      } else {
        order.push_back(stack.back().object);
        stack.pop_back();
      }
    }
  }
  return order;
}

bool ProcessImage::finds_symbol(std::string_view path, std::string_view symbol) const {
  const auto root = path.empty() ? std::optional<uint32_t>(0) : find(path);
  if (!root) return is_of_described_driver(searcher_->machine(), path);
  const auto defines = [query = SymbolQuery(symbol)](const Library* library) {
    return library->symbols().find(query).has_value();
  };
  if (*root == 0) return std::ranges::any_of(global_.members(), defines);
  return std::ranges::any_of(closure(*root), [&](uint32_t object) { return defines(&library(object)); });
}

}  // namespace kilter
