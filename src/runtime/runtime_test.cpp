#include <gtest/gtest.h>

#include "environment/testing.h"
#include "runtime/frameworks.h"
#include "runtime/selection.h"
#include "runtime/state.h"

namespace kilter {
namespace {

std::string shared(std::initializer_list<std::string_view> texts) {
  std::vector<Requirement> pins;
  for (const std::string_view text : texts) pins.push_back(Requirement::parse(text).value());
  return shared_pin(pins).text();
}

TEST(SharedPin, MeetsEveryPinIfItCan) {
  EXPECT_EQ(shared({"libtpu~=0.0.14", "libtpu==0.0.17.*"}), "libtpu==0.0.17.*,~=0.0.14");
  EXPECT_EQ(shared({"libtpu==0.0.11.*", "libtpu==0.0.11.1"}), "libtpu==0.0.11.1,==0.0.11.*");
}

TEST(SharedPin, IsOtherwiseTheNewestThatNoneFindsTooNew) {
  EXPECT_EQ(shared({"libtpu==0.0.23", "libtpu==0.0.21"}), "libtpu==0.0.21");
  EXPECT_EQ(shared({"libtpu==0.0.23", "libtpu~=0.0.14", "libtpu==0.0.21"}), "libtpu==0.0.21,~=0.0.14");
  EXPECT_EQ(shared({"libtpu==0.0.2", "libtpu-nightly==0.1.dev20240916"}), "libtpu-nightly==0.1.dev20240916");
}

class Selection : public testing::Test {
 protected:
  Selection() {
    add_distribution(tree, site, "jax", "0.7.2", {},
                     "Requires-Dist: libtpu-nightly==0.1.dev1; extra == 'tpu'\n"
                     "Requires-Dist: libtpu==0.0.23; extra == 'tpu'\n");
    add_distribution(tree, site, "torch_xla", "2.9.0", {}, "Requires-Dist: libtpu==0.0.21; extra == 'tpu'\n");
  }

  void add_package() {
    add_distribution(tree, site, "libtpu", "0.0.23", {{"libtpu/__init__.py", ""}, {"libtpu/libtpu.so", ""}});
  }

  void add_hook(const Assignment& assignment) {
    const HookState state{site + "/_kilter_runtime", {assignment}};
    tree.add_file(state.folder + ".pth", "import _kilter_runtime\n");
    tree.add_file(state.folder + "/state.tsv", state.text());
    tree.add_file(state.path_of(assignment));
  }

  /// For jax and then torch_xla.
  std::vector<RuntimeSelection> select() {
    const Environment environment = open_environment(tree, machine, "/env").value();
    Workers workers(0);
    return select_runtimes(tree, machine, environment, LibraryCache(tree, machine, workers));
  }

  std::string rules() {
    const std::vector<RuntimeSelection> both = select();
    return std::string(name_of(both.at(0).rule)).append(" ").append(name_of(both.at(1).rule));
  }

  MemoryTree tree;
  Machine machine{.working_directory = "/", .architecture = "x86_64"};
  std::string site = add_python(tree, "/env");
};

TEST_F(Selection, EachRuleOutranksTheOneBefore) {
  EXPECT_EQ(rules(), "none none");
  tree.add_file("/opt/libtpu.so", empty_program());
  machine.variables["LD_LIBRARY_PATH"] = "/opt";
  EXPECT_EQ(rules(), "loader none");
  add_package();
  EXPECT_EQ(rules(), "package package");
  tree.add_file(site + "/torch_xla/lib/libtpu.so");
  EXPECT_EQ(rules(), "package bundled");
  add_hook({"torch_xla", "/given.so"});
  EXPECT_EQ(rules(), "package hook");
  machine.variables["TPU_LIBRARY_PATH"] = "/opt/libtpu.so";
  EXPECT_EQ(rules(), "variable variable");
  machine.variables["KILTER_TPU_LIBRARY_PATH"] = "/opt/libtpu.so";
  EXPECT_EQ(rules(), "package hook");
}

TEST_F(Selection, OnlyJaxGoesPastAVariableThatNamesNoFile) {
  add_package();
  machine.variables["TPU_LIBRARY_PATH"] = "/gone.so";
  EXPECT_EQ(rules(), "package variable");
  machine.variables["TPU_LIBRARY_PATH"] = "";
  EXPECT_EQ(rules(), "package none");
}

TEST_F(Selection, ComparesTheReleaseWithThePin) {
  add_package();
  EXPECT_EQ(select()[0].fit, RuntimeFit::pinned);
  EXPECT_EQ(select()[1].fit, RuntimeFit::other_release);
  EXPECT_EQ(select()[1].release, "libtpu 0.0.23");
}

TEST_F(Selection, ASharedRuntimeIsStaleOnlyOnceThePinChanges) {
  add_hook({"jax", "runtimes/a/libtpu.so", "libtpu 0.0.21", "libtpu==0.0.23", true});
  EXPECT_EQ(select()[0].fit, RuntimeFit::chosen);
  EXPECT_EQ(select()[0].stale, "");
  add_hook({"jax", "runtimes/a/libtpu.so", "libtpu 0.0.21", "libtpu==0.0.22", true});
  EXPECT_EQ(select()[0].fit, RuntimeFit::other_release);
  EXPECT_EQ(select()[0].stale, "it now asks for libtpu==0.0.23, and was given libtpu 0.0.21");
}

TEST(HookState, RefusesWhatItDidNotWrite) {
  for (const char* text : {"", "format\t1", "format\t2\n", "format\t1\njax\n", "format\t1\njax\t/a\t\t\town"}) {
    MemoryTree tree;
    tree.add_file("/hook/state.tsv", text);
    EXPECT_FALSE(read_hook_state(tree, "/hook")) << text;
  }
}

}  // namespace
}  // namespace kilter
