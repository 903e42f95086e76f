#include "environment/module_files.h"

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <map>
#include <set>

#include "files/path.h"
#include "support/text.h"
#include "support/words.h"

namespace kilter {
namespace {

/// As in `google.cloud.storage` or `opentelemetry.exporter.otlp.proto.grpc`.
constexpr size_t deepest_namespace = 5;
constexpr uint64_t longest_namespace_declaration = 2048;

using Names = std::set<std::string>;

/// The module that a file defines. Empty if it defines none.
std::string_view module_of(std::string_view file_name) {
  const std::string_view stem = before(file_name, '.');
  const bool is_module = file_name.substr(stem.size()) == ".py" || is_extension_name(file_name);
  // mypyc's shared runtime is imported by its package's own modules.
  return is_module && is_identifier(stem) && !stem.ends_with("__mypyc") ? stem : std::string_view();
}

/// Names the modules in one folder, given the paths below it of a distribution's files.
struct ModuleFinder {
  const Distribution& distribution;
  Names names;

  void visit(const std::string& folder, const std::vector<std::string_view>& paths, size_t depth) {
    std::map<std::string_view, std::vector<std::string_view>> subfolders;
    for (const std::string_view path : paths) {
      const std::string_view first = before(path, '/');
      if (first.size() < path.size()) {
        subfolders[first].push_back(path.substr(first.size() + 1));
      } else if (const std::string_view module = module_of(path); is_own(module) && !module.starts_with("__")) {
        add(join_path(folder, module));
      }
    }
    for (const auto& [name, contents] : subfolders) {
      if (!is_own(name)) continue;
      const std::string subfolder = join_path(folder, name);
      if (is_regular_package(subfolder, contents)) {
        add(subfolder);
      } else if (depth < deepest_namespace) {
        visit(subfolder, contents, depth + 1);
      }
    }
  }

  void add(std::string_view path) { names.insert(replace_all(path, "/", ".")); }

  [[nodiscard]] bool is_own(std::string_view name) const {
    return is_identifier(name) && (!is_accessory_name(name) || normalize_name(name) == distribution.name);
  }

  [[nodiscard]] bool is_regular_package(const std::string& folder, const std::vector<std::string_view>& paths) const {
    bool has_init = false;
    bool has_subfolder = false;
    bool has_other_module = false;
    for (const std::string_view path : paths) {
      if (contains(path, "/")) {
        has_subfolder = true;
      } else {
        (module_of(path) == "__init__" ? has_init : has_other_module) = true;
      }
    }
    if (!has_init || has_other_module || !has_subfolder) return has_init;
    const std::string init = join_path(join_path(distribution.site, folder), "__init__.py");
    const std::string source = distribution.tree().read(init, {.length = longest_namespace_declaration}).value_or("");
    return source.size() == longest_namespace_declaration || !declares_namespace(source);
  }
};

bool holds_module(const Tree& tree, std::string_view folder, const std::string& name) {
  const Directory* listing = tree.list(folder);
  if (listing == nullptr) return false;
  if (listing->find(name) == FileKind::directory) return true;
  return std::ranges::any_of(listing->starting_with(name + "."),
                             [&](const DirectoryEntry& entry) { return module_of(entry.name) == name; });
}

/// For a distribution whose list does not hold its modules: setuptools' top_level.txt, or else its own name.
void add_unlisted_modules(ModuleFinder& finder) {
  const Distribution& distribution = finder.distribution;
  const Tree& tree = distribution.tree();
  const std::optional<std::string>& source = distribution.editable_source();
  const std::string declared = distribution.read_info("top_level.txt");
  for (const std::string_view line : split(declared, '\n')) {
    const std::string name(trim(line));
    if (finder.is_own(name) && (source || holds_module(tree, distribution.site, name))) finder.add(name);
  }
  if (!declared.empty()) return;
  const std::string name = replace_all(distribution.name, "-", "_");
  const std::string& folder = source ? *source : distribution.site;
  const bool has_vanished = source && tree.stat(*source).kind == FileKind::missing;
  if (has_vanished || holds_module(tree, folder, name) || (source && holds_module(tree, folder + "/src", name))) {
    finder.add(name);
  }
}

}  // namespace

bool is_identifier(std::string_view name) {
  const auto is_letter = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter > 127;
  };
  return !name.empty() && (name.front() < '0' || name.front() > '9') && std::ranges::all_of(name, is_letter);
}

bool is_dotted_name(std::string_view name) {
  return std::ranges::all_of(split(name, '.'), [](std::string_view part) {
    return !part.empty() && std::isdigit(static_cast<unsigned char>(part[0])) == 0 &&
           std::ranges::all_of(part, is_word_character);
  });
}

bool is_binary_name(std::string_view file_name) {
  if (file_name.ends_with(".so")) return true;
  const size_t suffix = file_name.find(".so.");
  return suffix != std::string_view::npos &&
         file_name.find_first_not_of(".0123456789", suffix + 4) == std::string_view::npos;
}

bool is_extension_name(std::string_view file_name) {
  if (!file_name.ends_with(".so")) return false;
  const std::string_view stem = before(file_name, '.');
  const std::string_view suffix = file_name.substr(stem.size());
  if (suffix.starts_with(".cpython-") || suffix.starts_with(".abi3")) return true;
  return suffix == ".so" && !stem.starts_with("lib") && is_identifier(stem);
}

bool is_test_or_document_name(std::string_view name) {
  constexpr std::string_view names[] = {"test",     "tests",   "doc",       "docs",       "example",
                                        "examples", "samples", "benchmark", "benchmarks", "conftest"};
  return std::ranges::count(names, name) != 0 || name.starts_with("test_") || name.ends_with("_test") ||
         name.ends_with("_tests");
}

bool is_accessory_name(std::string_view name) {
  constexpr std::string_view names[] = {"setup", "src", "scripts", "bin", "build", "include", "share", "__pycache__"};
  return std::ranges::count(names, name) != 0 || is_test_or_document_name(name);
}

bool declares_namespace(std::string_view source) {
  return contains(source, "extend_path") || contains(source, "declare_namespace");
}

std::vector<std::string> find_top_level_modules(const Distribution& distribution) {
  if (distribution.is_conda_only()) return {};
  std::vector<std::string_view> paths;
  for (const RecordedFile& file : distribution.files()) {
    if (!module_of(base_name(file.path)).empty()) paths.push_back(file.path);
  }
  ModuleFinder finder{.distribution = distribution};
  finder.visit("", paths, 1);
  const auto is_private = [](const std::string& name) { return name.starts_with('_'); };
  if (std::ranges::all_of(finder.names, is_private) &&
      (distribution.files().empty() || distribution.editable_source())) {
    add_unlisted_modules(finder);
  }
  return {finder.names.begin(), finder.names.end()};
}

}  // namespace kilter
