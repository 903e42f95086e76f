#include "environment/environment.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "environment/advice.h"
#include "environment/testing.h"
#include "files/host_tree.h"
#include "files/testing.h"

namespace kilter {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<std::string> paths_of(const Environment& environment) {
  std::vector<std::string> paths;
  paths.reserve(environment.search_path.size());
  for (const PathEntry& entry : environment.search_path) paths.push_back(entry.path);
  return paths;
}

void expect_like_the_interpreter(const std::string& python, const Variables& variables, const std::string& folder) {
  std::string command = "cd " + folder + " && env -i";
  for (const auto& [name, value] : variables) command.append(" ").append(name).append("=").append(value);
  const CommandResult real = run_command(command + " " + python + R"( -B -c 'import sys, importlib.machinery as m
print(sys.prefix, sys.base_prefix, *sys.version_info[1:3], *sys.path[1:], *m.EXTENSION_SUFFIXES, *sys.builtin_module_names)')");
  const HostTree tree;
  const Result<Environment> environment =
      open_environment(tree, {.variables = variables, .working_directory = folder}, python);
  ASSERT_TRUE(environment) << environment.error().message;
  const PythonInstallation& found = environment->python;
  const std::vector<std::string> builtins(found.builtin_modules.value().begin(), found.builtin_modules.value().end());
  EXPECT_EQ(join(std::vector{found.prefix, found.base_prefix, std::to_string(found.minor_version),
                             std::to_string(found.micro_version.value()), join(paths_of(*environment), " "),
                             join(found.extension_suffixes, " "), join(builtins, " ")},
                 " "),
            trim(real.output))
      << command << " " << python;
}

TEST(RealInterpreter, AgreesOnEverythingThatStartUpDecides) {
  const TemporaryFolder folder;
  const std::string& root = folder.path();
  const CommandResult facts = run_command(
      "python3 -c 'import os, sys; print(os.path.realpath(sys.executable), \"python%d.%d\" % sys.version_info[:2])'");
  const std::string python(before(facts.output, ' '));
  const std::string site = "lib/" + std::string(trim(after_last(facts.output, ' '))) + "/site-packages";
  ASSERT_EQ(run_command("cd " + root + " && " + python + " -m venv --without-pip closed && " + python +
                        " -m venv --without-pip --copies --system-site-packages open")
                .status,
            0);
  folder.write("extra/a.py", "");
  folder.write("closed/" + site + "/b.pth", "# note\r\n../../../../extra  \r\n/gone\nimport os\n.\n");
  folder.write(".local/" + site + "/a.pth", root + "/extra\n");
  folder.write("base/" + site + "/a.py", "");
  for (const std::string& executable : {python, root + "/closed/bin/python", root + "/open/bin/python3"}) {
    expect_like_the_interpreter(executable, {{"HOME", root}}, root);
    expect_like_the_interpreter(executable,
                                {{"HOME", root}, {"PYTHONNOUSERSITE", "1"}, {"PYTHONPATH", "extra/::/gone"}}, root);
    expect_like_the_interpreter(executable, {{"HOME", root}, {"PYTHONUSERBASE", root + "/base"}}, root);
  }
}

class InMemory : public testing::Test {
 public:
  Environment open(std::string_view python = "/usr") const { return open_environment(tree, machine, python).value(); }

  std::string chosen(std::string_view python = {}) const {
    const Result<Environment> environment = open_environment(tree, machine, python);
    return environment ? environment->python.executable + " by " + environment->chosen_by : environment.error().message;
  }

  void add_venv(const std::string& prefix, const std::string& settings = {}) {
    tree.add_file(prefix + "/pyvenv.cfg", "home = /usr/bin\ninclude-system-site-packages = false\n" + settings);
    tree.add_link(prefix + "/bin/python", "/usr/bin/python3");
    tree.add_directory(prefix + "/lib/python3.12/site-packages");
  }

  std::vector<std::string> owners(const std::string& path, std::string_view python = "/usr") const {
    std::vector<std::string> names;
    const Environment environment = open(python);
    for (const Distribution* owner : environment.owners(path)) names.push_back(owner->name);
    return names;
  }

  MemoryTree tree;
  Machine machine{.variables = {{"PATH", "/usr/bin"}}, .working_directory = "/project/src"};
  std::string site = add_python(tree, "/usr");
};

TEST_F(InMemory, ChoosesInTheDocumentedOrder) {
  EXPECT_EQ(chosen(), "/usr/bin/python3 by PATH");
  add_venv("/project/.venv");
  EXPECT_EQ(chosen(), "/project/.venv/bin/python by .venv");
  add_python(tree, "/conda");
  machine.variables["CONDA_PREFIX"] = "/conda";
  EXPECT_EQ(chosen(), "/conda/bin/python3 by CONDA_PREFIX");
  add_venv("/active");
  machine.variables["VIRTUAL_ENV"] = "/active";
  EXPECT_EQ(chosen(), "/active/bin/python by VIRTUAL_ENV");
  EXPECT_EQ(chosen("../.venv/"), "/project/.venv/bin/python by --python");
  EXPECT_EQ(chosen("python3.12"), "/usr/bin/python3.12 by --python");
}

TEST_F(InMemory, ReadsPyenvShimsWithoutRunningThem) {
  tree.add_file("/pyenv/shims/python3", "#!/bin/bash\nexport PYENV_ROOT=/pyenv\n");
  for (const char* version : {"3.11.9", "3.11.10", "3.11.11t"})
    add_python(tree, join_path("/pyenv/versions", version), "3.11");
  machine.variables["PATH"] = "/pyenv/shims:/usr/bin";
  EXPECT_EQ(chosen(), "/usr/bin/python3 by PATH");
  tree.add_file("/pyenv/version", "3.11.9\n");
  EXPECT_EQ(chosen(), "/pyenv/versions/3.11.9/bin/python3 by PATH");
  tree.add_file("/project/.python-version", "# newest\r\n3.11\r\n");
  EXPECT_EQ(chosen(), "/pyenv/versions/3.11.10/bin/python3 by PATH");
  machine.variables["PYENV_VERSION"] = "3.1";
  EXPECT_EQ(chosen(), "pyenv selects Python 3.1, which is not installed (from PATH)");
}

TEST_F(InMemory, SaysWhyAPathIsOfNoUse) {
  tree.add_file("/usr/bin/ls", empty_program());
  tree.add_file("/usr/bin/pypy3.10", empty_program());
  tree.add_file("/alpine/bin/python3", empty_program("/lib/ld-musl-x86_64.so.1"));
  tree.add_file("/mac/bin/python3", "\xcf\xfa\xed\xfe");
  tree.add_file("/windows/Scripts/python.exe", "MZ");
  tree.add_link("/moved/bin/python", "/old/python");
  add_python(tree, "/ancient", "3.6");
  EXPECT_EQ(chosen("ls"), "/usr/bin/ls is not a Python interpreter");
  EXPECT_THAT(chosen("pypy3.10"), HasSubstr("is PyPy"));
  EXPECT_THAT(chosen("/alpine"), HasSubstr("is built for musl"));
  EXPECT_THAT(chosen("/mac"), HasSubstr("is a macOS program"));
  EXPECT_THAT(chosen("/windows"), HasSubstr("is a Windows program"));
  EXPECT_THAT(chosen("/moved"), HasSubstr("leads to /old/python, which does not exist"));
  EXPECT_THAT(chosen("/ancient"), HasSubstr("older than Python 3.7"));
  EXPECT_THAT(chosen("/usr/lib"), HasSubstr("has no bin/python"));
  machine.variables = {{"PATH", "/nowhere"}, {"PYTHONHOME", "/mac"}};
  EXPECT_THAT(chosen(), HasSubstr("no Python environment found"));
  EXPECT_THAT(chosen("/usr"), HasSubstr("PYTHONHOME is /mac"));
}

TEST_F(InMemory, KnowsFedorasLayout) {
  tree.add_file("/fedora/bin/python3.13", empty_program());
  tree.add_file("/fedora/lib64/python3.13/os.py");
  tree.add_file("/venv/pyvenv.cfg", "home = /fedora/bin\n");
  tree.add_link("/venv/bin/python", "/fedora/bin/python3.13");
  tree.add_link("/venv/lib64", "lib");
  add_distribution(tree, "/venv/lib/python3.13/site-packages", "six", "1", {{"six.py", ""}});
  const Environment environment = open("/venv");
  EXPECT_THAT(
      paths_of(environment),
      ElementsAre("/fedora/lib64/python313.zip", "/fedora/lib64/python3.13", "/fedora/lib64/python3.13/lib-dynload",
                  "/venv/lib64/python3.13/site-packages", "/venv/lib/python3.13/site-packages"));
  EXPECT_THAT(owners("/venv/lib/python3.13/site-packages/six.py", "/venv"), ElementsAre("six"));
  EXPECT_EQ(environment.distributions.size(), 1U);
}

TEST_F(InMemory, KnowsFreeThreadedBuildsOnArm) {
  const std::string packages = add_python(tree, "/arm", "3.14t");
  tree.add_file("/arm/bin/python3.14t", empty_program("/lib/ld-linux-aarch64.so.1", EM_AARCH64));
  const Environment environment = open("/arm");
  EXPECT_EQ(environment.python.extension_suffixes.front(), ".cpython-314t-aarch64-linux-gnu.so");
  EXPECT_EQ(paths_of(environment).back(), packages);
}

TEST_F(InMemory, StartFilesReplaceTheCodeOfPthFiles) {
  const std::string packages = add_python(tree, "/new", "3.15");
  tree.add_file(packages + "/hook.pth", "import old");
  tree.add_file(packages + "/hook.start", "a.b:install");
  EXPECT_THAT(open("/new").startup_lines, ElementsAre(testing::Field(&StartupLine::code, "import a.b; a.b.install()")));
}

TEST_F(InMemory, FindsEggsAndEditables) {
  tree.add_file(site + "/Old_One-1.0-py3.12.egg-info", "Name: Old-One\nVersion: 1.0\n");
  tree.add_file(site + "/old_one.py");
  tree.add_file(site + "/dev.egg-link", "/work/dev\n.");
  tree.add_file(site + "/lost.egg-link", "/work/lost\n.");
  tree.add_file(site + "/easy-install.pth", "/work/dev\n/work/lost\n");
  tree.add_file("/work/dev/dev.egg-info/PKG-INFO", "Name: dev\nVersion: 0.3\n");
  tree.add_file("/work/dev/dev.egg-info/requires.txt", "six\n");
  tree.add_file("/work/dev/dev/__init__.py");
  add_distribution(tree, site, "new", "1");
  add_distribution(tree, site, "~umpy", "1");
  tree.add_file(site + "/new-1.dist-info/direct_url.json",
                R"({"url": "file:///my%20work", "dir_info": {"editable": true}})");
  const Environment environment = open();
  ASSERT_EQ(environment.distributions.size(), 4U);
  EXPECT_EQ(environment.find_distribution("OLD.one")->metadata()->name, "Old-One");
  EXPECT_EQ(environment.find_distribution("dev")->label(), "dev 0.3");
  EXPECT_EQ(environment.find_distribution("dev")->requirements()[0].name, "six");
  EXPECT_EQ(environment.find_distribution("new")->editable_source(), "/my work");
  EXPECT_EQ(environment.find_distribution("lost"), nullptr);
  EXPECT_THAT(owners(site + "/old_one.py"), ElementsAre("old-one"));
  EXPECT_THAT(owners("/work/dev/dev/__init__.py"), ElementsAre("dev"));
  EXPECT_THAT(owners("/work/dev/train.py"), IsEmpty());
}

TEST_F(InMemory, TopLevelModulesDescendThroughNamespaces) {
  add_distribution(tree, site, "p", "1",
                   {{"google/protobuf/__init__.py", ""},
                    {"google/protobuf/a.py", ""},
                    {"single.py", ""},
                    {"old/__init__.py", "__path__ = extend_path(__path__, __name__)"},
                    {"old/part/__init__.py", ""},
                    {"fast.abi3.so", ""},
                    {"p.libs/libz.so", ""},
                    {"vendor/lib/libx.so", ""},
                    {"tests/__init__.py", ""},
                    {"../../../bin/tool.py", ""}});
  EXPECT_THAT(open().distributions[0]->top_level_modules(),
              ElementsAre("fast", "google.protobuf", "old.part", "single"));
}

TEST_F(InMemory, TheOwnerWhoseCopySurvivesComesFirst) {
  add_distribution(tree, site, "a", "1", {{"size.py", "1"}, {"hash.py", "1"}, {"../../libx.so", ""}});
  add_distribution(tree, site, "b", "1", {{"size.py", "22"}, {"hash.py", "2"}});
  EXPECT_THAT(owners(site + "/size.py"), ElementsAre("b", "a"));
  EXPECT_THAT(owners(site + "/x/../hash.py"), ElementsAre("b", "a"));
  EXPECT_THAT(owners("/usr/lib/libx.so"), ElementsAre("a"));
  EXPECT_THAT(owners(site + "/size"), IsEmpty());
  EXPECT_EQ(record_hash(hex_digest("")), "sha256=47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU");
}

TEST_F(InMemory, MergesCondaPackagesWithTheirPythonNames) {
  add_distribution(tree, site, "torch", "2.1", {{"torch/__init__.py", ""}});
  tree.add_file(site + "/torch-2.1.dist-info/INSTALLER", "conda");
  add_distribution(tree, site, "six", "2", {{"six.py", ""}});
  const auto add_record = [&](const std::string& name, const std::string& files) {
    tree.add_file("/usr/conda-meta/" + name + ".json",
                  R"({"files": [)" + replace_all(files, "SITE", site.substr(5)) + "]}");
  };
  add_record("pytorch-2.1-cpu_0", R"("SITE/torch-2.1.dist-info/RECORD", "SITE/torch/__init__.py", "lib/libtorch.so")");
  add_record("libstdcxx-ng-14.1-h0", R"("lib/libstdc++.so.6")");
  add_record("six-1-h0", R"("SITE/six-1.dist-info/RECORD", "SITE/six.py")");
  EXPECT_THAT(owners("/usr/lib/libtorch.so"), ElementsAre("torch"));
  EXPECT_THAT(owners("/usr/lib/libstdc++.so.6"), ElementsAre("libstdcxx-ng"));
  EXPECT_THAT(owners(site + "/six.py"), ElementsAre("six"));
  const Environment environment = open();
  EXPECT_EQ(environment.find_distribution("libstdcxx-ng"), nullptr);
  EXPECT_EQ(reinstall_command(environment, *environment.find_distribution("torch")),
            "conda install --force-reinstall --prefix /usr pytorch=2.1");
}

TEST_F(InMemory, AdviceUsesTheEnvironmentsOwnInstaller) {
  add_venv("/my env", "uv = 0.9\n");
  const std::vector<std::string> wanted{"numpy<2"};
  EXPECT_EQ(install_command(open("/my env"), wanted), "uv pip install --python '/my env/bin/python' 'numpy<2'");
  EXPECT_EQ(install_command(open(), wanted, InstallMode::reinstall),
            "/usr/bin/python3 -m pip install --force-reinstall --no-deps 'numpy<2'");
}

}  // namespace
}  // namespace kilter
