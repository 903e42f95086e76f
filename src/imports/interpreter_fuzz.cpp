#include "environment/testing.h"
#include "imports/process.h"
#include "support/embedded.h"
#include "support/fuzzing.h"
#include "support/text.h"

namespace kilter {
namespace {

/// An empty file for each module that has a model.
void add_modelled_modules(MemoryTree& tree, const std::string& site) {
  for (const auto& row : table_rows(embedded_file("models.tsv"))) {
    std::string folder(row[1].starts_with("std_") ? parent_path(site) : site);
    for (const std::string_view part : split(row[0], '.')) {
      folder = join_path(folder, part);
      tree.add_file(folder + "/__init__.py");
    }
  }
}

/// The input is the package `seed`, spelt as a case in tests/import_cases: `-- PATH` starts another file.
std::map<std::string, std::string> files_of(std::string_view input) {
  std::map<std::string, std::string> files;
  std::string* file = &files["seed/__init__.py"];
  for (const std::string_view line : split(input, '\n')) {
    const bool names_file = line.starts_with("-- ") && line.ends_with(".py") && line.size() < 100;
    if (names_file) file = &files[normal_path("/" + std::string(line.substr(3))).substr(1)];
    if (!names_file) file->append(line) += '\n';
  }
  return files;
}

/// An environment that serves many inputs, each in a folder of its own, so that the models are parsed seldom.
struct Stage {
  static constexpr int most_inputs = 500;

  Environment install() {
    const std::string site = add_python(tree, "/env");
    add_modelled_modules(tree, site);
    add_distribution(tree, site, "hub", "2.10",
                     {{"hub/__init__.py", "def download(url): pass\n"}, {"hub/errors.py", ""}});
    return open_environment(tree, machine, "/env").value();
  }

  MemoryTree tree;
  Machine machine{.working_directory = "/env", .architecture = "x86_64"};
  Environment environment = install();
  Workers workers{0};
  LibraryCache libraries{tree, machine, workers};
  imports::SourceCache sources{tree, environment, libraries, workers};
  imports::World world{tree, machine, environment, libraries, sources, workers};
  int inputs = 0;
};

}  // namespace

void fuzz(std::string_view input) {
  static std::unique_ptr<Stage> stage;
  if (stage == nullptr || ++stage->inputs == Stage::most_inputs) stage = std::make_unique<Stage>();
  const std::string folder = "/input" + std::to_string(stage->inputs);
  const std::map<std::string, std::string> files = files_of(input);
  for (const auto& [path, code] : files) stage->tree.add_file(join_path(folder, path), code);

  imports::Process process(stage->world, "");
  const std::string start = "import sys; sys.path.append('" + folder + "')\n";
  // As a package, as the user's own code, and replayed.
  for (const std::string& code : {start + "import seed", start + files.at("seed/__init__.py"), start + "import seed"}) {
    const imports::Outcome outcome = process.run_main(stage->sources.text("-c", code));
    if (outcome.failure != nullptr) touch(outcome.failure->root().message);
    std::ignore = process.history();
  }
}

}  // namespace kilter
