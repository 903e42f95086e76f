#include "checks/load_failure.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "elf/testing.h"
#include "files/host_tree.h"
#include "files/overlay_tree.h"

namespace kilter {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string defines(std::string_view symbol) { return "int " + std::string(symbol) + "() {}"; }

/// An environment in which app/ext.so needs core/libcore.so.1.
// NOLINTNEXTLINE(misc-multiple-inheritance): the tests read as scripts that run in the folder
class LoadFailureTest : public testing::Test, protected BuildFolder {
 protected:
  LoadFailureTest() {
    program("bin/python3.12", "int main() {}");
    write("lib/python3.12/os.py", "");
    write("lib/python3.12/lib-dynload/README", "");
    install("app", "1.0", "app/ext.so", "Requires-Dist: core==1.0\n");
    install("core", "2.0", "core/libcore.so.1");
  }

  void install(const std::string& name, const std::string& version, const std::string& file,
               const std::string& headers = {}) const {
    const std::string info = site + name + "-" + version + ".dist-info/";
    write(info + "METADATA", "Name: " + name + "\nVersion: " + version + "\n" + headers);
    write(info + "RECORD", file + ",,\n");
  }

  void build_app(const std::string& symbol, const std::string& flags = runpath("$ORIGIN/../core")) const {
    library(core, defines(symbol));
    library(site + "app/ext.so", "int start() { " + symbol + "(); }", core + " " + flags);
  }

  /// Of loading app/ext.so, after `earlier` if that is given.
  [[nodiscard]] Finding diagnose(const std::string& earlier = {}) const {
    const HostTree host;
    OverlayTree tree(host);
    tree.hide("/etc/ld.so.cache");  // which may list a CUDA toolkit
    Machine machine = detect_machine(tree);
    machine.variables = variables;
    Workers workers(0);
    const Environment environment = open_environment(tree, machine, at("bin/python3.12")).value();
    const LibraryCache cache(tree, machine, workers);
    LinkMap map(cache, environment.python.executable);
    EXPECT_TRUE(earlier.empty() || map.open(at(earlier), {}));
    const auto opened = map.open(at(site + "app/ext.so"), {});
    if (opened) throw std::logic_error("the load works");
    return diagnose_load_failure({tree, machine, environment, cache, workers}, opened.error());
  }

  const std::string site = "lib/python3.12/site-packages/";
  const std::string core = site + "core/libcore.so.1";
  Variables variables;
};

TEST_F(LoadFailureTest, NamesTheProviderItsOverloadAndThePin) {
  build_app("_ZN4core5parseERKSs");
  library(core, defines("_ZN4core5parseERKSsb") + defines("_ZN4core5printEv"));
  const Finding finding = diagnose();
  EXPECT_EQ(finding.code, Code::undefined_symbol);
  EXPECT_EQ(finding.title, "app 1.0 was built for core==1.0, not 2.0");
  EXPECT_THAT(finding.packages, ElementsAre("app", "core"));
  EXPECT_EQ(finding.evidence.at(0).text, "core::parse(std::string const&)");
  EXPECT_EQ(finding.evidence.at(1).label, "core/libcore.so.1 has");
  EXPECT_EQ(finding.evidence.at(1).text, "core::parse(std::string const&, bool)");
  EXPECT_THAT(finding.advice.at(0).command, HasSubstr("core==1.0"));
  EXPECT_EQ(finding.need.value_or(Need{}).within, "libcore.so.1");
}

TEST_F(LoadFailureTest, RecognisesTheCxx11AbiSplit) {
  build_app("_ZNK4core4nameB5cxx11Ev");
  library(core, defines("_ZNK4core4nameEv"));
  EXPECT_EQ(diagnose().title, "app 1.0 was compiled with other C++ settings than core 2.0: with the C++11 ABI");
}

TEST_F(LoadFailureTest, BlamesAPythonSymbolOnTheInterpreter) {
  build_app("PyUnicode_Gone");
  library(core);
  EXPECT_EQ(diagnose().title, "app 1.0 was built for another Python than this 3.12");
}

TEST_F(LoadFailureTest, SaysWhichVersionsThereAre) {
  library(core, defines("f"), versions("CORE_1.11 { f; };"));
  library(site + "app/ext.so", "int start() { f(); }", core + runpath("$ORIGIN/../core"));
  library(core, defines("f"), versions("CORE_1.9 { f; }; CORE_1.10 {};"));
  const Finding finding = diagnose();
  EXPECT_EQ(finding.code, Code::symbol_version);
  EXPECT_EQ(finding.evidence.at(1).text, "up to CORE_1.10");
}

TEST_F(LoadFailureTest, BlamesAVariableOnlyIfTheLosingCopyWouldWork) {
  build_app("core_new");
  library("old/libcore.so.1", defines("core_old"));
  variables["LD_LIBRARY_PATH"] = "/my libs:" + at("old");
  const Finding finding = diagnose();
  EXPECT_EQ(finding.code, Code::shadowed_library);
  EXPECT_THAT(finding.packages, ElementsAre("app", "core"));
  EXPECT_EQ(finding.advice.at(0).command, "export LD_LIBRARY_PATH='/my libs'");

  library(core, defines("core_old"));
  EXPECT_EQ(diagnose().code, Code::undefined_symbol);
}

TEST_F(LoadFailureTest, BlamesTheLostCopyThatAnOlderOneStandsInFor) {
  build_app("core_new");
  library("system/libcore.so.1", defines("core_old"));
  variables["LD_LIBRARY_PATH"] = at("system");
  shell("rm " + core);
  EXPECT_EQ(diagnose().title, "core 2.0 is damaged: core/libcore.so.1 is missing");
}

TEST_F(LoadFailureTest, BlamesAnEarlierImport) {
  build_app("core_new");
  library(site + "first/libcore.so.1", defines("core_old"));
  install("first", "1.0", "first/libcore.so.1");
  const Finding finding = diagnose(site + "first/libcore.so.1");
  EXPECT_EQ(finding.code, Code::import_order);
  EXPECT_THAT(finding.packages, ElementsAre("app", "core", "first"));
}

TEST_F(LoadFailureTest, BlamesASecondInstallation) {
  build_app("core_new");
  library("extra/core/libcore.so.1", defines("core_old"));
  write("extra/core-3.0.dist-info/RECORD", "core/libcore.so.1,,\n");
  variables["PYTHONPATH"] = at("extra");
  EXPECT_EQ(diagnose("extra/core/libcore.so.1").code, Code::shadowed_package);
}

TEST_F(LoadFailureTest, PointsToALibraryThatIsOutOfReach) {
  build_app("f", "");
  const Finding finding = diagnose();
  EXPECT_EQ(finding.code, Code::missing_library);
  EXPECT_THAT(finding.advice.back().command, HasSubstr("export LD_LIBRARY_PATH=" + at(site + "core")));
}

TEST_F(LoadFailureTest, NamesTheWheelUnlessAnotherCudaIsInstalled) {
  library("stub/libnvJitLink.so.13");
  library(site + "app/ext.so", "", "stub/libnvJitLink.so.13 -nostdlib -Wl,-z,nodefaultlib");
  variables["CUDA_HOME"] = at("nowhere");
  EXPECT_THAT(diagnose().advice.at(0).command, HasSubstr("nvidia-nvjitlink"));

  install("nvidia_nvjitlink_cu12", "12.8", "nvidia/libnvJitLink.so.12");
  const Finding finding = diagnose();
  EXPECT_EQ(finding.code, Code::build_mismatch);
  EXPECT_EQ(finding.title, "app 1.0 was built for CUDA 13, and this environment for CUDA 12");
}

TEST_F(LoadFailureTest, ReportsDamage) {
  build_app("f");
  shell(R"(printf '\363' | dd bs=1 seek=18 conv=notrunc of=)" + core);
  EXPECT_EQ(diagnose().title, "core/libcore.so.1 is built for riscv64");
  write(core, std::string(100, '\0'));
  EXPECT_EQ(diagnose().code, Code::damaged_file);
  shell("rm " + core);
  EXPECT_EQ(diagnose().code, Code::damaged_file);
}

}  // namespace
}  // namespace kilter
