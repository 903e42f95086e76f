#include <algorithm>

#include "checks/ownership.h"
#include "checks/why_trace.h"
#include "files/path.h"
#include "imports/modules/finder.h"
#include "support/text.h"

namespace kilter {
namespace {

struct Rule {
  std::string name;
  std::string phrase;
};

struct Copy {
  std::string path;
  Rule rule;
  bool is_bare_folder = false;
};

Rule rule_of(const PathEntry& entry) {
  switch (entry.origin) {
    case PathOrigin::python_path: return {"pythonpath", "in PYTHONPATH"};
    case PathOrigin::standard_library: return {"standard-library", "in the standard library"};
    case PathOrigin::user_site: return {"user-site", "in the user's site-packages"};
    case PathOrigin::system_site: return {"system-site", "in the system's site-packages"};
    case PathOrigin::pth_file: return {"pth-file", "in a folder that " + entry.pth_file + " adds"};
    case PathOrigin::site: break;
  }
  return {"site", "in the environment's site-packages"};
}

class ModuleSearch final : public NameSearch {
 public:
  ModuleSearch(const Subject& subject, std::string name) : subject_(subject), name_(std::move(name)) {}

  std::vector<std::string> likely_askers() override {
    const Environment& environment = subject_.environment;
    const std::string_view top = before(name_, '.');
    std::set<std::string> providers{normalize_name(top), normalize_name(name_)};
    std::vector<std::string> modules;
    const std::vector<Copy> present = copies({});
    for (const Copy& copy : present) {
      const Distribution* owner = owner_of(environment, copy.path);
      if (owner != nullptr) providers.insert(owner->name);
      if (owner != nullptr && top != name_) modules.emplace_back(top);
    }
    for (const auto& distribution : environment.distributions) {
      if (std::ranges::count(distribution->top_level_modules(), top) != 0) providers.insert(distribution->name);
    }
    add_dependents(environment, providers, modules);
    const auto& builtin = environment.python.builtin_modules;
    const bool is_provided = std::ranges::any_of(environment.distributions, [&](const auto& distribution) {
      return std::ranges::count(distribution->top_level_modules(), name_) != 0;
    });
    if (!present.empty() || is_provided || (builtin && builtin->contains(name_))) modules.push_back(name_);
    return modules;
  }

  void collect(const Trace& trace, Resolutions& found) override {
    for (size_t module = 1; module < trace.modules.size(); ++module) {
      const imports::ModuleHistory& history = trace.modules[module];
      if (history.name != name_) continue;
      // Code makes lazy stand-ins for modules that it has not imported yet.
      const bool stands_in = history.file.empty() && !history.is_builtin && !copies(trace.entry.folder).empty();
      if (!stands_in) found.add(describe(trace, module));
    }
    for (const imports::Failure* failure : trace.failures) {
      const bool is_ours = name_ == failure->name || name_.starts_with(failure->name + ".");
      if (failure->kind != imports::Failure::Kind::missing_module || !is_ours) continue;
      Resolution missing{.name = failure->name,
                         .status = Resolution::Status::missing,
                         .explanation = failure->message,
                         .chains = {trace.from_failure(*failure)}};
      for (const Copy& copy : copies(trace.entry.folder)) {
        missing.losers.push_back({{copy.path}, "is " + copy.rule.phrase + ", where this import does not look"});
      }
      found.add(std::move(missing));
    }
  }

  void add_unused(Resolutions& found) override {
    if (!found.all.empty()) return;
    Resolution unused{.name = name_};
    for (const Copy& copy : copies({})) unused.losers.push_back({{copy.path}, "is " + copy.rule.phrase});
    if (!unused.losers.empty()) found.add(std::move(unused));
  }

 private:
  [[nodiscard]] imports::Located locate(const std::string& folder) const {
    imports::Located located{.package_folder = folder};
    for (const std::string_view part : split(name_, '.')) {
      if (located.package_folder.empty()) return {};
      located = imports::locate_module(subject_.tree, subject_.environment.python, located.package_folder, part);
    }
    return located;
  }

  /// In the order of `sys.path`.
  [[nodiscard]] std::vector<Copy> copies(const std::string& first_folder) const {
    std::vector<Copy> found;
    const auto look_in = [&](const std::string& folder, Rule rule) {
      const imports::Located located = locate(folder);
      const std::string& path = located.has_file() ? located.file : located.package_folder;
      const auto is_same = [&](const Copy& known) { return is_same_file(subject_.tree, known.path, path); };
      if (!path.empty() && std::ranges::none_of(found, is_same)) {
        found.push_back({path, std::move(rule), !located.has_file()});
      }
    };
    const std::string& working_directory = subject_.machine.working_directory;
    const bool is_here = first_folder.empty() || first_folder == working_directory;
    look_in(is_here ? working_directory : first_folder,
            {"first-folder", is_here ? "in the working directory" : "in the script's folder"});
    for (const PathEntry& entry : subject_.environment.search_path) look_in(entry.path, rule_of(entry));
    return found;
  }

  [[nodiscard]] Resolution describe(const Trace& trace, size_t module) const {
    const imports::ModuleHistory& history = trace.modules[module];
    Resolution resolution{.name = name_, .status = Resolution::Status::found, .winner = {std::string(history.file)}};
    Rule rule = history.is_builtin ? Rule{"built-in", "compiled into the interpreter"}
                                   : Rule{"code", "through an import hook, or a path that code added"};
    const std::vector<Copy> all = copies(trace.entry.folder);
    const auto winner = std::ranges::find(all, history.file, &Copy::path);
    if (winner != all.end()) rule = winner->rule;
    for (auto copy = all.begin(); copy != all.end(); ++copy) {
      // The folders of a namespace package all count.
      if (copy == winner || copy->is_bare_folder) continue;
      const bool is_later = winner != all.end() && winner < copy;
      resolution.losers.push_back(
          {{copy->path}, "is " + copy->rule.phrase + (is_later ? ", which comes later in sys.path" : "")});
    }
    resolution.rule = std::move(rule.name);
    resolution.explanation = rule.phrase + (history.failed ? "; importing it fails, and `kilter check` says why" : "");
    for (size_t importer = 0; importer < trace.modules.size(); ++importer) {
      std::string_view action;
      for (const auto& [imported, certain] : trace.modules[importer].imports) {
        if (imported == module && action != "imports") action = certain ? "imports" : "may import";
      }
      // Reading every other module of its own package would bury who wants the package.
      const bool is_inside = trace.modules[importer].name.starts_with(name_ + ".");
      if (!action.empty() && !is_inside) resolution.chains.push_back(trace.from_module(importer, std::string(action)));
    }
    return resolution;
  }

  const Subject& subject_;
  std::string name_;
};

}  // namespace

std::unique_ptr<NameSearch> search_module(const Subject& subject, std::string name) {
  return std::make_unique<ModuleSearch>(subject, std::move(name));
}

}  // namespace kilter
