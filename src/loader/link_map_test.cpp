#include "loader/link_map.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>

#include "elf/testing.h"
#include "files/host_tree.h"
#include "files/memory_tree.h"

// Each test makes the same dlopen calls in a real process and in the model, and requires the same messages and the
// same files in the same order.

namespace kilter {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// Each argument is a letter for the mode and a name.
constexpr std::string_view host_source = R"(
  #define _GNU_SOURCE
  #include <dlfcn.h>
  #include <link.h>
  #include <stdio.h>
  #include <stdlib.h>
  static int show(struct dl_phdr_info* info, size_t size, void* data) {
    char* path = realpath(info->dlpi_name, 0);
    return path && printf("%s\n", path) < 0;
  }
  int main(int count, char** words) {
    while (*++words) {
      int mode = **words == 'g' ? RTLD_NOW | RTLD_GLOBAL : **words == 'z' ? RTLD_LAZY : RTLD_NOW;
      puts(dlopen(*words + 1, mode) ? "ok" : dlerror());
    }
    return dl_iterate_phdr(show, 0);
  })";

constexpr std::string_view defines_f = "int f() { return 1; }";
constexpr std::string_view calls_f = "int f(); int g() { return f(); }";

// NOLINTNEXTLINE(misc-multiple-inheritance): the tests read as scripts that run in the folder
class LoaderTest : public testing::Test, protected BuildFolder {
 protected:
  LoaderTest() { program("host", host_source); }

  [[nodiscard]] std::string local(std::string_view file) const { return "l" + at(file); }
  [[nodiscard]] std::string global(std::string_view file) const { return "g" + at(file); }
  [[nodiscard]] std::string lazy(std::string_view file) const { return "z" + at(file); }

  [[nodiscard]] Machine machine(const Tree& tree) const {
    Machine machine = detect_machine(tree);
    machine.variables = variables;
    machine.working_directory = path();
    return machine;
  }

  [[nodiscard]] CommandResult really(const std::vector<std::string>& calls) const {
    std::string command = "cd " + path() + " && exec env -i";
    for (const auto& [name, value] : variables) command += " " + name + "=" + shell_quote(value);
    command += " ./host";
    for (const std::string& call : calls) command += " " + shell_quote(call);
    return run_command(command);
  }

  /// What both say, without the test's folder. The model runs twice, the second time on what the first has proven.
  [[nodiscard]] std::string agreed(const std::vector<std::string>& calls) const {
    const HostTree tree;
    const Machine here = machine(tree);
    Workers workers(1);
    const LibraryCache cache(tree, here, workers);
    const std::string real = keep_own_lines(really(calls).output);
    for (int round = 0; round < 2; ++round) {
      LinkMap map(cache, at("host"));
      std::string output;
      for (const std::string& call : calls) {
        cache.prepare(call.substr(1));
        const auto opened = map.open(call.substr(1), {.global = call[0] == 'g', .lazy = call[0] == 'z'});
        output += (opened ? "ok" : opened.error().message) + "\n";
      }
      for (const std::string_view file : map.paths()) output += tree.real_path(file) + "\n";
      EXPECT_EQ(keep_own_lines(output), real) << "round " << round;
    }
    workers.drain();
    return real;
  }

  Variables variables;

 private:
  /// The real list has no line for the program, and has the loader in another place.
  [[nodiscard]] std::string keep_own_lines(const std::string& output) const {
    std::string kept;
    for (const std::string_view line : split(output, '\n')) {
      if (line.empty() || line == at("host") || contains(line, "/ld-linux") || line.ends_with("/libc.so.6")) continue;
      kept += replace_all(line, path() + "/", "") + "\n";
    }
    return kept;
  }
};

/// top.so needs liba.so, of which each of three folders has a copy.
class SearchTest : public LoaderTest {
 protected:
  SearchTest() {
    library("one/liba.so", defines_f);
    shell("cp -r one two && cp -r one three");
  }

  [[nodiscard]] std::string load_top(const std::string& flags) const {
    library("top.so", calls_f, "one/liba.so " + flags);
    return agreed({local("top.so")});
  }
};

TEST_F(SearchTest, MissingLibrary) {
  EXPECT_EQ(load_top(""), "liba.so: cannot open shared object file: No such file or directory\n");
}

TEST_F(SearchTest, RpathBeatsLibraryPath) {
  variables["LD_LIBRARY_PATH"] = at("two");
  EXPECT_EQ(load_top(rpath("$ORIGIN/one")), "ok\ntop.so\none/liba.so\n");
}

TEST_F(SearchTest, LibraryPathBeatsRunpath) {
  variables["LD_LIBRARY_PATH"] = "/nowhere;" + at("two//");
  EXPECT_EQ(load_top(runpath("${ORIGIN}/one")), "ok\ntop.so\ntwo/liba.so\n");
}

TEST_F(SearchTest, EmptyElementIsTheWorkingDirectory) {
  shell("cp one/liba.so .");
  variables["LD_LIBRARY_PATH"] = "/nowhere:";
  EXPECT_EQ(load_top(""), "ok\ntop.so\nliba.so\n");
}

TEST_F(SearchTest, RpathIsInherited) {
  library("two/libmid.so", "", "one/liba.so");
  library("top.so", "", "two/libmid.so" + rpath("$ORIGIN/two"));
  EXPECT_EQ(agreed({local("top.so")}), "ok\ntop.so\ntwo/libmid.so\ntwo/liba.so\n");
}

TEST_F(SearchTest, RunpathIsNotInherited) {
  library("two/libmid.so", "", "one/liba.so");
  library("top.so", "", "two/libmid.so" + runpath("$ORIGIN/two"));
  EXPECT_THAT(agreed({local("top.so")}), HasSubstr("liba.so: cannot open"));
}

TEST_F(SearchTest, RpathOfTheExecutableAppliesUnlessThereIsARunpath) {
  program("host", host_source, rpath("$ORIGIN/three"));
  EXPECT_EQ(load_top(""), "ok\ntop.so\nthree/liba.so\n");
  EXPECT_THAT(load_top(runpath("/nowhere")), HasSubstr("liba.so: cannot open"));
}

TEST_F(SearchTest, CallersRpathFindsTheLibraryButNotItsDependencies) {
  library("two/libmid.so", "", "one/liba.so");
  library("top.so", R"(void* dlopen(); char* dlerror();
    __attribute__((constructor)) static void start() { dlopen("libmid.so", 2); puts(dlerror()); })",
          rpath("$ORIGIN/two"));
  const HostTree tree;
  const Machine here = machine(tree);
  Workers workers(0);
  const LibraryCache cache(tree, here, workers);
  LinkMap map(cache, at("host"));
  ASSERT_TRUE(map.open(at("top.so"), {}));
  const auto opened = map.open("libmid.so", {}, at("top.so"));
  ASSERT_FALSE(opened);
  EXPECT_EQ(opened.error().message, before(really({local("top.so")}).output, '\n'));
  EXPECT_THAT(opened.error().requesters, ElementsAre(at("two/libmid.so")));
}

TEST_F(SearchTest, OriginDoesNotFollowLinks) {
  library("real/top.so", "", "one/liba.so" + rpath("$ORIGIN"));
  shell("ln -s ../real/top.so two/top.so");
  EXPECT_EQ(agreed({local("two/top.so")}), "ok\nreal/top.so\ntwo/liba.so\n");
}

TEST_F(SearchTest, DotsAfterALinkLeaveItsTarget) {
  library("deep/inner/top.so", "", "one/liba.so" + rpath("$ORIGIN/../one"));
  shell("ln -s deep/inner link && cp -r one deep/");
  EXPECT_EQ(agreed({local("link/top.so")}), "ok\ndeep/inner/top.so\ndeep/one/liba.so\n");
}

TEST_F(SearchTest, LibAndPlatformExpand) {
  shell(
      "for name in x86_64 haswell aarch64; do for lib in lib lib64 lib/$(uname -m)-linux-gnu; do "
      "mkdir -p $name/$lib && cp one/liba.so $name/$lib; done; done");
  EXPECT_THAT(load_top(rpath("$ORIGIN/$PLATFORM/${LIB}")), HasSubstr("ok\n"));
}

TEST_F(SearchTest, HardwareFoldersComeFirst) {
  shell("for name in tls x86_64 tls/x86_64; do mkdir -p one/$name && cp two/liba.so one/$name; done");
  EXPECT_THAT(load_top(rpath("$ORIGIN/one")), HasSubstr("ok\n"));
  shell("for n in 2 3 4; do mkdir -p one/glibc-hwcaps && cp -r two one/glibc-hwcaps/x86-64-v$n; done");
  EXPECT_THAT(load_top(rpath("$ORIGIN/one")), HasSubstr("ok\n"));
}

TEST_F(SearchTest, OtherMachinesArePassedOver) {
  shell(R"(printf '\363' | dd of=two/liba.so bs=1 seek=18 conv=notrunc)");
  shell(R"(printf '\1' | dd of=three/liba.so bs=1 seek=4 conv=notrunc)");
  EXPECT_EQ(load_top(rpath("$ORIGIN/two:$ORIGIN/three:$ORIGIN/one")), "ok\ntop.so\none/liba.so\n");
  EXPECT_THAT(load_top(rpath("$ORIGIN/two")), HasSubstr("No such file"));
  EXPECT_THAT(load_top(rpath("$ORIGIN/three")), HasSubstr("wrong ELF class"));
}

TEST_F(SearchTest, InvalidFileEndsTheSearch) {
  const std::string flags = rpath("$ORIGIN/one/../two:$ORIGIN/one");
  write("two/liba.so", std::string(100, 'x'));
  EXPECT_EQ(load_top(flags), "one/../two/liba.so: invalid ELF header\n");
  write("two/liba.so", "");
  EXPECT_THAT(load_top(flags), HasSubstr("file too short"));
  shell("rm two/liba.so && mkdir two/liba.so");
  EXPECT_THAT(load_top(flags), HasSubstr("Is a directory"));
}

TEST_F(SearchTest, LoadedSonameWins) {
  library("top.so", "", "one/liba.so" + rpath("$ORIGIN/one"));
  EXPECT_EQ(agreed({local("two/liba.so"), local("top.so")}), "ok\nok\ntwo/liba.so\ntop.so\n");
}

TEST_F(SearchTest, PathWithoutSonameDoesNotSatisfyItsName) {
  program("two/liba.so", "", "-shared");
  library("top.so", "", "one/liba.so");
  EXPECT_THAT(agreed({local("two/liba.so"), local("top.so")}), HasSubstr("liba.so: cannot open"));
}

TEST_F(SearchTest, OneInodeLoadsOnce) {
  shell("ln one/liba.so other.so");
  EXPECT_EQ(agreed({local("one/liba.so"), local("other.so")}), "ok\nok\none/liba.so\n");
}

TEST_F(SearchTest, FirstRequesterBreadthFirstDecides) {
  library("libdeep.so", "", "one/liba.so" + runpath("$ORIGIN/two"));
  library("libleft.so", "", "libdeep.so" + runpath("$ORIGIN"));
  library("libright.so", "", "one/liba.so" + runpath("$ORIGIN/three"));
  library("top.so", "", "libleft.so libright.so" + runpath("$ORIGIN"));
  EXPECT_THAT(agreed({local("top.so")}), HasSubstr("three/liba.so"));
}

TEST_F(SearchTest, PreloadWinsAndIsGlobal) {
  variables["LD_PRELOAD"] = at("three/liba.so");
  library("bare.so", calls_f);
  EXPECT_EQ(load_top(rpath("$ORIGIN/one")), "ok\nthree/liba.so\ntop.so\n");
  EXPECT_THAT(agreed({local("bare.so")}), HasSubstr("ok\n"));
}

TEST_F(SearchTest, ListsEveryCandidateAndHowTheWinnerWasFound) {
  variables["LD_LIBRARY_PATH"] = at("two");
  library("top.so", "", "one/liba.so" + runpath("$ORIGIN/one"));
  const HostTree tree;
  const Machine here = machine(tree);
  Workers workers(0);
  const LibraryCache cache(tree, here, workers);
  LinkMap map(cache, at("host"));
  EXPECT_FALSE(map.open(at("top.so"), {.only_if_loaded = true}));
  ASSERT_TRUE(map.open(at("top.so"), {}));
  EXPECT_TRUE(map.open("liba.so", {.only_if_loaded = true}));
  const auto met = map.candidates("liba.so", at("top.so"));
  ASSERT_EQ(met.size(), 2);
  EXPECT_EQ(met[1].path, at("one/liba.so"));
  EXPECT_EQ(met[1].rule, FoundBy::runpath);
  const LoadedLibrary winner = map.libraries().back();
  EXPECT_EQ(winner.file.rule, FoundBy::library_path);
  EXPECT_EQ(winner.requester, at("top.so"));
  EXPECT_TRUE(map.finds_symbol(at("top.so"), "f"));
  EXPECT_FALSE(map.finds_symbol(at("host"), "f"));
}

TEST_F(LoaderTest, SystemLibrariesAreFoundUnlessDefaultsAreOff) {
  library("plain.so", "", "-lm");
  library("strict.so", "", "-lm -Wl,-z,nodefaultlib" + rpath("$ORIGIN"));
  EXPECT_THAT(agreed({local("plain.so")}), HasSubstr("/libm.so.6\n"));
  EXPECT_THAT(agreed({local("strict.so")}), HasSubstr("libm.so.6: cannot open"));
}

TEST_F(LoaderTest, ExecutablesAndAbsentPathsAreRefused) {
  program("pie", "int main() {}", "-pie");
  program("fixed", "int main() {}", "-no-pie");
  EXPECT_THAT(agreed({local("pie"), local("fixed"), local("absent.so"), "labsent.so"}), Not(HasSubstr("ok\n")));
}

TEST_F(LoaderTest, OnlyGlobalLibrariesLendSymbols) {
  library("liba.so", defines_f);
  library("holder.so", "", "liba.so" + rpath("$ORIGIN"));
  library("user.so", calls_f);
  EXPECT_EQ(agreed({local("holder.so"), local("user.so"), global("holder.so"), local("user.so")}),
            "ok\nuser.so: undefined symbol: f\nok\nok\nholder.so\nliba.so\nuser.so\n");
}

TEST_F(LoaderTest, SiblingsLendSymbols) {
  library("liba.so", defines_f);
  library("libuser.so", calls_f);
  library("top.so", "", "libuser.so liba.so" + rpath("$ORIGIN"));
  EXPECT_THAT(agreed({local("libuser.so"), local("top.so")}), HasSubstr("undefined symbol: f\nok\n"));
}

TEST_F(LoaderTest, DependenciesAreRelocatedFirstAndAFailureIsRolledBack) {
  library("liba.so", calls_f);
  library("libb.so", "int h(); int i() { return h(); }");
  library("top.so", "int j(); int k() { return j(); }", "liba.so libb.so" + rpath("$ORIGIN"));
  EXPECT_THAT(agreed({global("top.so"), "llibb.so"}), HasSubstr("libb.so: undefined symbol: h\nlibb.so: cannot open"));
}

TEST_F(LoaderTest, WeakAndUnusedSymbolsMayBeMissing) {
  library("top.so", "__attribute__((weak)) int f(); int g() { return f(); }", "-Wl,-u,never_used");
  EXPECT_EQ(agreed({local("top.so")}), "ok\ntop.so\n");
}

TEST_F(LoaderTest, LazyBindingDefersOnlyCalls) {
  library("call.so", calls_f, "-Wl,-z,lazy");
  library("now.so", calls_f, "-Wl,-z,now");
  library("data.so", "extern int v; int g() { return v; }");
  EXPECT_EQ(agreed({lazy("call.so"), lazy("now.so"), lazy("data.so")}),
            "ok\nnow.so: undefined symbol: f\ndata.so: undefined symbol: v\ncall.so\n");
  variables["LD_BIND_NOW"] = "1";
  EXPECT_THAT(agreed({lazy("call.so")}), HasSubstr("undefined symbol"));
}

TEST_F(LoaderTest, SymbolVersions) {
  library("liba.so", defines_f, versions("V2 { f; };"));
  library("top.so", calls_f, "liba.so" + rpath("$ORIGIN"));
  library("liba.so", defines_f, versions("V1 { f; };"));
  EXPECT_EQ(agreed({local("top.so")}), "liba.so: version `V2' not found (required by top.so)\n");

  library("liba.so", defines_f, versions("V1 { f; }; V2 {};"));
  EXPECT_EQ(agreed({local("top.so")}), "top.so: undefined symbol: f, version V2\n");

  library("other.so", defines_f, versions("V2 { f; };"));
  EXPECT_THAT(agreed({global("other.so"), local("top.so")}), HasSubstr("ok\nok\n"));
}

TEST_F(LoaderTest, UnversionedReferenceIgnoresHiddenVersions) {
  library("top.so", calls_f);
  library("default.so", defines_f, versions("V1 {}; V2 { f; };"));
  library("hidden.so", R"(int old() {} __asm__(".symver old,f@V2");)", versions("V1 {}; V2 {};"));
  EXPECT_THAT(agreed({global("hidden.so"), local("top.so"), global("default.so"), local("top.so")}),
              HasSubstr("undefined symbol: f\nok\nok\n"));
}

TEST_F(LoaderTest, ProofsDoNotLeakBetweenProcesses) {
  library("liba.so", defines_f);
  library("user.so", calls_f);
  const HostTree tree;
  const Machine here = machine(tree);
  Workers workers(0);
  const LibraryCache cache(tree, here, workers);
  LinkMap first(cache, at("host"));
  ASSERT_TRUE(first.open(at("liba.so"), {.global = true}));
  EXPECT_TRUE(first.open(at("user.so"), {}));
  EXPECT_FALSE(LinkMap(cache, at("host")).open(at("user.so"), {}));
}

TEST_F(LoaderTest, TruncatedFileCrashes) {
  library("top.so", "char table[500000] = {1};");
  shell("truncate -s 200000 top.so");
  EXPECT_EQ(really({local("top.so")}).status, 128 + SIGBUS);
  const HostTree tree;
  const Machine here = machine(tree);
  Workers workers(0);
  const LibraryCache cache(tree, here, workers);
  const auto opened = LinkMap(cache, at("host")).open(at("top.so"), {});
  EXPECT_TRUE(!opened && opened.error().crashes());
}

TEST_F(LoaderTest, WithoutTheSystemOnlyFilesThatAreThereProveAnything) {
  library("top.so", calls_f, "-lm");
  MemoryTree tree;
  tree.add_file("/host", bytes("host"));
  tree.add_file("/top.so", bytes("top.so"));
  tree.add_file("/bad.so", "text");
  const Machine here = machine(tree);
  Workers workers(0);
  const LibraryCache cache(tree, here, workers);
  for (const char* executable : {"/host", "/absent"}) {
    LinkMap map(cache, executable);
    EXPECT_FALSE(map.knows_system());
    EXPECT_TRUE(map.open("/top.so", {}));
    EXPECT_TRUE(map.open("libz.so.1", {}));
    EXPECT_FALSE(map.open("/bad.so", {}));
    EXPECT_FALSE(map.open("/absent.so", {}));
  }
}

}  // namespace
}  // namespace kilter
