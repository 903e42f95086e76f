#include "checks/inquiry.h"

#include <algorithm>

#include "checks/accelerators/built_library.h"
#include "environment/module_files.h"
#include "files/path.h"
#include "support/text.h"

namespace kilter {
namespace {

constexpr size_t most_files = 20'000;

bool is_notebook(std::string_view path) { return to_lower(path).ends_with(".ipynb"); }

Result<Entry> checked_for_syntax(const Inquiry& inquiry, Entry entry) {
  const imports::Source& source = inquiry.sources.text(entry.label, entry.code);
  if (!source.syntax_error) return entry;
  const uint32_t line = syntax::line_at(entry.code, source.syntax_error->offset).number;
  std::string place = (entry.label == "-c" ? entry.label : entry.question) + ", line " + std::to_string(line);
  if (entry.notebook) {
    const syntax::CellLine cell = entry.notebook->locate(line);
    place = entry.question + ", cell " + std::to_string(cell.cell) + ", line " + std::to_string(cell.line);
  }
  const std::string_view fault = source.syntax_error->beyond_limits ? "cannot check " : "syntax error in ";
  return fail(std::string(fault) + place + ": " + source.syntax_error->message);
}

Result<Entry> file_entry(const Inquiry& inquiry, const std::string& path, const std::string& spelling) {
  const Tree& tree = inquiry.subject.tree;
  Result<std::string> text = tree.read(path);
  if (!text) return tl::unexpected(text.error());
  Entry entry{.question = spelling, .folder = std::string(parent_path(tree.real_path(path))), .label = path};
  if (is_notebook(path)) {
    Result<syntax::NotebookCode> notebook = syntax::notebook_code(*text);
    if (!notebook) return fail(spelling + ": " + notebook.error().message);
    *text = notebook->source;
    entry.notebook = std::move(*notebook);
  }
  entry.code = std::move(*text);
  return entry;
}

/// A file inside a package cannot run as a script, so it is imported from the folder above the outermost package.
Entry as_member_of_package(const Tree& tree, Entry entry) {
  if (entry.notebook) return entry;
  std::string_view root;
  for (std::string_view folder = parent_path(entry.label); is_identifier(base_name(folder));
       folder = parent_path(folder)) {
    if (tree.kind(join_path(folder, "__init__.py")) == FileKind::file) root = parent_path(folder);
  }
  const std::string_view stem =
      std::string_view(entry.label).substr(0, entry.label.size() - std::string_view(".py").size());
  if (root.empty() || !is_identifier(base_name(stem))) return entry;
  const std::string_view path = base_name(stem) == "__init__" ? parent_path(stem) : stem;
  const std::string module = replace_all(trim(path.substr(root.size()), "/"), "/", ".");
  if (base_name(stem) == "__main__") return {.question = entry.question, .folder = std::string(root), .module = module};
  return {.question = entry.question, .folder = std::string(root), .label = "-c", .code = "import " + module};
}

bool holds_no_users_code(const Tree& tree, const std::string& folder) {
  const std::string_view name = base_name(folder);
  return name.starts_with('.') || name == "__pycache__" || name == "node_modules" || name == "site-packages" ||
         tree.kind(join_path(folder, "pyvenv.cfg")) == FileKind::file ||
         tree.kind(join_path(folder, "conda-meta")) == FileKind::directory || tree.read_link(folder).has_value();
}

Result<void> add_folder(const Inquiry& inquiry, const std::string& folder, const std::string& spelling,
                        std::vector<Entry>& entries) {
  const Tree& tree = inquiry.subject.tree;
  const Directory* listing = tree.list(folder);
  if (listing == nullptr) return fail("cannot list " + spelling);
  for (const DirectoryEntry& item : listing->entries()) {
    const std::string path = join_path(folder, item.name);
    if (item.kind == FileKind::directory && !holds_no_users_code(tree, path)) {
      if (Result<void> added = add_folder(inquiry, path, join_path(spelling, item.name), entries); !added) return added;
    }
    const bool is_code = item.name.ends_with(".py") || is_notebook(item.name);
    // setup.py runs in a build environment of its own.
    if (item.kind != FileKind::file || !is_code || item.name.starts_with('.') || item.name == "setup.py") continue;
    if (entries.size() == most_files) return fail(spelling + " holds more than 20,000 scripts and notebooks");
    Result<Entry> entry = file_entry(inquiry, path, join_path(spelling, item.name));
    if (!entry) return tl::unexpected(entry.error());
    entries.push_back(as_member_of_package(tree, std::move(*entry)));
  }
  return {};
}

}  // namespace

Inquiry::Inquiry(const Tree& tree, const Machine& machine, const Environment& environment, Workers& workers,
                 Depth depth)
    : libraries(tree, machine, workers),
      sources(tree, environment, libraries, workers),
      subject{tree, machine, environment, libraries, workers},
      world{tree, machine, environment, libraries, sources, workers, depth == Depth::everything} {}

Inquiry::~Inquiry() { subject.workers.drain(); }

imports::Outcome Entry::run(const Inquiry& inquiry, imports::Process& process) const {
  process.search_last(project_roots);
  return module.empty() ? process.run_main(inquiry.sources.text(label, code)) : process.run_module(module);
}

Result<std::vector<Entry>> entries_of(const Inquiry& inquiry, const Question& question) {
  const auto alone = [](Entry entry) { return std::vector{std::move(entry)}; };
  const std::string& working_directory = inquiry.subject.machine.working_directory;
  if (question.kind == Question::Kind::code)
    return checked_for_syntax(inquiry, Entry::of_code(question.text)).map(alone);
  if (question.kind == Question::Kind::module) {
    if (!std::ranges::all_of(split(question.text, '.'),
                             [](std::string_view part) { return !part.empty() && !contains(part, "/"); })) {
      return fail(question.text + " is not the name of a module");
    }
    return alone({.question = "-m " + question.text, .folder = working_directory, .module = question.text});
  }
  const std::string path = normal_path(join_path(working_directory, question.text));
  if (is_built_library(inquiry.subject.tree, path)) return alone(library_entry(inquiry.subject, path, question.text));
  if (inquiry.subject.tree.kind(path) != FileKind::directory) {
    return file_entry(inquiry, path, question.text)
        .and_then([&](Entry entry) { return checked_for_syntax(inquiry, std::move(entry)); })
        .map(alone);
  }
  std::vector<Entry> entries;
  if (Result<void> added = add_folder(inquiry, path, question.text, entries); !added)
    return tl::unexpected(added.error());
  if (entries.empty()) return fail(question.text + " holds no script or notebook");
  // Nothing tells a script from a module that one above it imports, or from a test.
  for (Entry& entry : entries) entry.project_roots = {path, join_path(path, "src")};
  return entries;
}

}  // namespace kilter
