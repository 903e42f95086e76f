#include "checks/installed_files.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "checks/file_blame.h"
#include "checks/requirements.h"
#include "environment/testing.h"
#include "files/overlay_tree.h"

namespace kilter {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Lines = std::vector<std::string>;

Lines summaries(const std::vector<Finding>& findings) {
  Lines lines;
  for (const Finding& finding : findings) {
    lines.push_back((finding.severity == Severity::error ? "error: " : "warning: ") + finding.title);
  }
  return lines;
}

class Installed : public testing::Test {
 public:
  void install(const std::string& name, const std::string& version, const std::map<std::string, std::string>& files,
               const Lines& requirements = {}) {
    std::string headers;
    for (const std::string& requirement : requirements) headers.append("Requires-Dist: ").append(requirement) += '\n';
    add_distribution(memory, site, name, version, files, headers);
  }

  void write(const std::string& path, const std::string& contents) { memory.add_file(join_path(site, path), contents); }

  template <typename Check>
  auto run(Check check) {
    OverlayTree tree(memory);
    for (const std::string& path : removed) tree.hide(join_path(site, path));
    const Machine machine{.working_directory = "/", .architecture = "x86_64"};
    const Environment environment = open_environment(tree, machine, "/env").value();
    Workers workers(0);
    const LibraryCache libraries(tree, machine, workers);
    return check(Subject{tree, machine, environment, libraries, workers});
  }

  Lines files() { return summaries(run(check_installed_files)); }
  std::optional<Finding> blame(const std::string& path) {
    return run([&](const Subject& subject) { return blame_file(subject, join_path(site, path)); });
  }
  std::optional<Finding> blame_module(const std::string& name) {
    return run([&](const Subject& subject) { return blame_missing_module(subject, name); });
  }
  void expect_to_merge(const std::optional<Finding>& blamed) {
    ASSERT_TRUE(blamed);
    EXPECT_EQ(blamed->severity, Severity::error);
    EXPECT_EQ(blamed->cause, run(check_installed_files).at(0).cause);
  }

  MemoryTree memory;
  std::string site = add_python(memory, "/env");
  Lines removed;
};

TEST_F(Installed, SlimmingPatchingAndStrayFilesAreHarmless) {
  install("a", "1",
          {{"a/__init__.py", "long = 1\n"},
           {"a/x.pyc", ""},
           {"a/tests/t.py", ""},
           {"a/compiled.py", "x"},
           {"a/libx.so", empty_program() + "symbols"},
           {"README", "a"},
           {"tests/__init__.py", "a"},
           {"ns/__init__.py", "# a"},
           {"ns/a/__init__.py", ""},
           {"gone/__init__.py", ""},
           {"gone/a/x.py", ""}});
  install("b", "1", {{"README", "bb"}, {"tests/__init__.py", "bb"}, {"ns/__init__.py", ""}, {"ns/b/__init__.py", ""}});
  write("a/__init__.py", "x = 1\n");
  write("a/libx.so", empty_program());
  write("a/compiled.pyc", "");
  removed = {"a/x.pyc", "a/tests", "a/compiled.py", "gone/__init__.py"};
  EXPECT_THAT(files(), IsEmpty());
  for (const char* path : {"a/__init__.py", "a/libx.so", "ns/__init__.py", "unknown.so"})
    EXPECT_FALSE(blame(path)) << path;
  EXPECT_FALSE(blame_module("a.never"));
}

TEST_F(Installed, AMissingModuleIsOneErrorForItsDistribution) {
  install("a", "1", {{"a/__init__.py", "x"}, {"a/b.py", "x"}, {"a/c/d.py", "x"}});
  removed = {"a/b.py", "a/c"};
  EXPECT_THAT(files(), ElementsAre("error: a 1 is damaged: a/b.py is missing"));
  expect_to_merge(blame_module("a.b"));
  expect_to_merge(blame_module("a.c"));
  expect_to_merge(blame("a/b.py"));
}

TEST_F(Installed, FindsTruncation) {
  install("a", "1", {{"a/liba.so.1", empty_program()}, {"a/m.py", "x = (1, 2)\n"}, {"a/libz.so", empty_program()}});
  write("a/m.py", "x = (1");
  write("a/libz.so", std::string(empty_program().size(), '\0'));
  EXPECT_THAT(files(), IsEmpty());
  EXPECT_EQ(blame("a/m.py").value().title, "a 1 is damaged: a/m.py is cut short");
  EXPECT_EQ(blame("a/libz.so").value().title, "a 1 is damaged: a/libz.so is corrupt");
  write("a/liba.so.1", empty_program().substr(0, 100));
  EXPECT_THAT(files(), ElementsAre("error: a 1 is damaged: a/liba.so.1 is cut short"));
}

TEST_F(Installed, OnlyAReplacedExtensionIsAnErrorByItself) {
  install("gpu", "1", {{"rt/core.abi3.so", "with CUDA"}, {"rt/m.py", "gpu = 1"}});
  install("cpu", "1", {{"rt/core.abi3.so", "plain"}, {"rt/m.py", ""}});
  install("cu11", "1", {{"nccl/libnccl.so.2", "11"}, {"nccl/same.py", "x"}});
  install("cu12", "1", {{"nccl/libnccl.so.2", "12"}, {"nccl/same.py", "x"}});
  EXPECT_THAT(files(),
              ElementsAre("error: cpu 1 overwrote files of gpu 1", "warning: cu12 1 overwrote files of cu11 1"));
  expect_to_merge(blame("rt/m.py"));
  EXPECT_FALSE(blame("nccl/same.py"));
}

TEST_F(Installed, TheRecordOfAnOlderVersionIsOnlyAWarning) {
  install("a", "1", {{"a/x.abi3.so", "one"}, {"a/old.py", "x"}});
  install("a", "2", {{"a/x.abi3.so", "second"}});
  removed = {"a/old.py"};
  EXPECT_THAT(files(), ElementsAre("warning: a 2 overwrote files of a 1"));
}

TEST_F(Installed, FindsAStaleExtension) {
  install("a", "2", {{"a/__init__.py", "x"}, {"a/m.py", "x"}, {"a/_m.abi3.so", ""}});
  write("a/m.abi3.so", "");
  EXPECT_THAT(files(), ElementsAre("warning: a/m.abi3.so is no part of a 2, and is imported as if it were"));
  expect_to_merge(blame("a/m.abi3.so"));
}

TEST_F(Installed, FindsAVanishedSourceAndBadMetadata) {
  install("mine", "1", {{"_mine.pth", "/gone"}});
  write("mine-1.dist-info/direct_url.json", R"({"url": "file:///gone", "dir_info": {"editable": true}})");
  install("other", "1", {});
  write("other-1.dist-info/METADATA", "");
  EXPECT_THAT(files(), ElementsAre("error: mine 1 is an editable install whose source is gone",
                                   "warning: the metadata of other 1 is damaged"));
  expect_to_merge(blame_module("mine"));
}

TEST_F(Installed, UnmetRequirementsAreWarnings) {
  install("a", "1", {}, {"b[fast]<2.2", "absent", "windows; os_name == 'nt'", "unsure; platform_release > '1'"});
  install("b", "2.10", {}, {"accel; extra == 'fast'", "other; extra == 'slow'"});
  EXPECT_THAT(summaries(run(check_requirements)),
              ElementsAre("warning: a 1 requires b[fast]<2.2, but b 2.10 is installed",
                          "warning: b[fast] 2.10 requires accel, which is not installed",
                          "warning: a 1 requires absent, which is not installed"));
}

TEST_F(Installed, APinInAnExtraCountsOnlyIfThatExtraIsPlausiblyInUse) {
  install("jax", "1", {},
          {"libtpu==1; extra == 'tpu'", "pytest<1; extra == 'unit-tests'", "rich<1; extra == 'cli'",
           "plugin<1; extra == 'cuda'", "cublas; extra == 'cuda'", "tf<2; extra == 'old'", "tf>=2; extra == 'new'"});
  install("typer", "1", {}, {"rich"});
  for (const char* name : {"libtpu", "pytest", "rich", "plugin", "tf"}) install(name, "2", {});
  EXPECT_THAT(summaries(run(check_requirements)),
              ElementsAre("warning: jax[tpu] 1 requires libtpu==1, but libtpu 2 is installed"));
}

TEST_F(Installed, WhatTheUserRequiresIsAnError) {
  install("torch", "2.10.0+cpu", {}, {"absent"});
  std::vector<Requirement> required;
  for (const char* text : {"torch==2.10", "torch==2.1", "jax", "mac; sys_platform == 'darwin'"}) {
    required.push_back(Requirement::parse(text).value());
  }
  EXPECT_THAT(summaries(run([&](const Subject& subject) { return check_required(subject, required); })),
              ElementsAre("error: you require torch==2.1, but torch 2.10.0+cpu is installed",
                          "error: you require jax, which is not installed"));
}

TEST_F(Installed, FindsWhatOneDistributionDeclaresOfAnother) {
  install("a", "1", {},
          {"b<9; extra == 'x'", "b>1", "b<3; python_version > '3'", "c>2; extra == 'x'", "d; extra == 'dev'"});
  const auto declared = [&](const char* name) {
    const auto found = run([&](const Subject& subject) {
      return declared_requirement(subject, *subject.environment.find_distribution("a"), name);
    });
    return found ? found->text() : "nothing";
  };
  EXPECT_EQ(declared("B"), "b>1,<3");
  EXPECT_EQ(declared("c"), "c>2");
  EXPECT_EQ(declared("d"), "nothing");
}

}  // namespace
}  // namespace kilter
