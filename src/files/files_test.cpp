#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "files/glob.h"
#include "files/host_tree.h"
#include "files/memory_tree.h"
#include "files/overlay_tree.h"
#include "files/testing.h"

namespace kilter {
namespace {

using testing::ElementsAre;

std::vector<std::string> random_texts(unsigned seed, const std::vector<std::string>& pieces, size_t most_pieces) {
  std::mt19937 random(seed);
  std::vector<std::string> texts(3000);
  for (std::string& text : texts) {
    for (size_t count = 1 + (random() % most_pieces); count > 0; --count) text += pieces[random() % pieces.size()];
  }
  return texts;
}

/// Compares `model` with a Python expression of `line`, for each line.
template <typename Model>
void expect_like_python(const std::string& expression, const std::vector<std::string>& lines, Model model) {
  const TemporaryFolder folder;
  const std::string script =
      "import sys, glob\nfrom fnmatch import *\nfrom os.path import *\n"
      "for line in sys.stdin.read().splitlines(): print(" +
      expression + ")";
  const CommandResult real = run_command("python3 -X utf8 -W ignore -c " + shell_quote(script) + " <" +
                                         folder.write("lines", join(lines, "\n")));
  ASSERT_EQ(real.status, 0) << real.output;
  const std::vector<std::string_view> answers = split(real.output, '\n');
  for (size_t i = 0; i < lines.size(); ++i) ASSERT_EQ(model(lines[i]), answers.at(i)) << lines[i];
}

std::vector<std::string> names_in(const Tree& tree, std::string_view path) {
  std::vector<std::string> names;
  if (const Directory* listing = tree.list(path)) {
    for (const DirectoryEntry& entry : listing->entries()) names.push_back(entry.name);
  }
  return names;
}

TEST(Path, AgreesWithPython) {
  expect_like_python("normpath(line), dirname(line), basename(line), join(line, line)",
                     random_texts(1, {"/", "/", "a", ".", "..", "b.c"}, 8), [](const std::string& path) {
                       return join(std::vector{normal_path(path), std::string(parent_path(path)),
                                               std::string(base_name(path)), join_path(path, path)},
                                   " ");
                     });
}

TEST(Path, IsWithinOnlyAtASlash) {
  EXPECT_TRUE(is_within("/a/b", "/a"));
  EXPECT_TRUE(is_within("/a", "/a"));
  EXPECT_TRUE(is_within("/a", "/"));
  EXPECT_FALSE(is_within("/ab", "/a"));
}

TEST(Glob, PatternsAgreeWithPython) {
  std::vector<std::string> lines =
      random_texts(2, {"*", "*", "?", "a", "é", "[", "]", "[!a]", "[a-c]", "[]-]", "[à-ü]"}, 4);
  const std::vector<std::string> names = random_texts(3, {"a", "b", "é", "-", "]", "["}, 3);
  for (size_t i = 0; i < lines.size(); ++i) lines[i].insert(0, names[i] + " ");
  expect_like_python("fnmatchcase(*line.split())", lines, [](const std::string& line) {
    return std::string_view(matches_pattern(before(line, ' '), after_last(line, ' ')) ? "True" : "False");
  });
}

/// The same awkward files on disk and in memory.
class Twins : public testing::Test {
 public:
  Twins() {
    for (const char* file : {"a/file", "a/b/file", "a/.hidden", "file"})
      memory.add_file(folder.write(file, file), file);
    for (const auto& [link, target] :
         {std::pair("deep", "a/b"), {"a/up", ".."}, {"loop", "loop"}, {"a/gone", "nothing"}, {"a/alias", "b/file"}}) {
      run_command(std::string("ln -s ") + target + " " + join_path(folder.path(), link));
      memory.add_link(join_path(folder.path(), link), target);
    }
  }

  [[nodiscard]] std::vector<std::string> random_paths(const std::vector<std::string>& pieces) const {
    std::vector<std::string> paths = random_texts(4, pieces, 4);
    for (std::string& path : paths) path.insert(0, folder.path());
    return paths;
  }

  TemporaryFolder folder;
  HostTree host;
  MemoryTree memory;
};

TEST_F(Twins, EveryTreeResolvesPathsAsLinuxDoes) {
  const OverlayTree overlay(host);
  for (const std::string& path :
       random_paths({"/a", "/a", "/b", "/file", "/deep", "/up", "/loop", "/gone", "/alias", "/..", "/.", "/"})) {
    if (!is_within(host.real_path(path), folder.path())) continue;
    for (const Tree* tree : std::initializer_list<const Tree*>{&host, &memory, &overlay}) {
      ASSERT_EQ(tree->kind(path), host.stat(path).kind) << path;
      ASSERT_EQ(tree->read(path).value_or("-"), host.map(path).value_or("-")) << path;
      ASSERT_EQ(tree->read_link(path), host.read_link(path)) << path;
      ASSERT_EQ(names_in(*tree, path), names_in(host, path)) << path;
    }
  }
}

TEST_F(Twins, RealPathAndGlobAgreeWithPython) {
  expect_like_python("realpath(line)", random_paths({"/a", "/b", "/deep", "/up", "/gone", "/alias", "/..", "/"}),
                     [&](const std::string& path) { return host.real_path(path); });
  expect_like_python("*sorted(glob.glob(line))",
                     random_paths({"/a", "/*", "/*", "/.h*", "/[df]*", "/gone", "/?", "/file"}),
                     [&](const std::string& pattern) { return join(glob(memory, pattern), " "); });
}

TEST(HostTree, ReadsRangesIntoAUsedBuffer) {
  const TemporaryFolder folder;
  const HostTree tree;
  const std::string path = folder.write("digits", "0123456789");
  std::string buffer(500, 'x');
  ASSERT_TRUE(tree.read_into(path, buffer, {.offset = 2, .length = 3}));
  EXPECT_EQ(buffer, "234");
  EXPECT_EQ(tree.read(path, {.offset = 8}), "89");
  EXPECT_EQ(tree.read(path, {.offset = 80}), "");
  EXPECT_EQ(tree.map(folder.write("empty", "")), "");
  EXPECT_THAT(tree.read("/proc/self/status").value(), testing::HasSubstr("Pid:"));
}

TEST(HostTree, RefusesWhatIsNoRegularFile) {
  const TemporaryFolder folder;
  const HostTree tree;
  const std::string fifo = folder.path() + "/fifo";
  ASSERT_EQ(mkfifo(fifo.c_str(), S_IRWXU), 0);
  EXPECT_EQ(tree.kind(fifo), FileKind::other);
  EXPECT_EQ(tree.read(fifo).error().message, "cannot read " + fifo + ": not a regular file");
  EXPECT_FALSE(tree.map(fifo));
  EXPECT_EQ(tree.list(fifo), nullptr);
  EXPECT_FALSE(tree.read(folder.write("a", "text") + '\0'));
  EXPECT_EQ(tree.kind(std::string(10000, '/') + "a"), FileKind::missing);
}

TEST(Tree, FindsFilesInAFolderThatCannotBeListed) {
  struct Unlistable : Tree {
    MemoryTree files;
    const Directory* list(std::string_view path) const override { return path == "/home" ? nullptr : files.list(path); }
    FileInfo stat(std::string_view path) const override { return files.stat(path); }
    std::optional<std::string> read_link(std::string_view path) const override { return files.read_link(path); }
    Result<void> read_into(std::string_view path, std::string& buffer, ByteRange range) const override {
      return files.read_into(path, buffer, range);
    }
    Result<std::string_view> map(std::string_view path) const override { return files.map(path); }
  } tree;
  tree.files.add_file("/home/file");
  EXPECT_EQ(tree.kind("/home/file"), FileKind::file);
  EXPECT_EQ(tree.kind("/home/other"), FileKind::missing);
}

TEST(OverlayTree, LaterChangesWinAndFoldersMerge) {
  MemoryTree base;
  base.add_file("/lib/pkg/old.py", "old");
  base.add_file("/lib/other.py", "other");
  base.add_link("/lib64", "lib");
  base.add_link("/alias", "lib/pkg/old.py");
  MemoryTree wheel;
  wheel.add_file("/wheel/pkg/new.py", "new");

  OverlayTree tree(base);
  tree.graft("/lib64", wheel, "/wheel");
  EXPECT_THAT(names_in(tree, "/lib/pkg"), ElementsAre("new.py", "old.py"));
  tree.hide("/lib64/pkg");
  EXPECT_THAT(names_in(tree, "/lib"), ElementsAre("other.py"));
  EXPECT_EQ(tree.kind("/alias"), FileKind::missing);
  tree.graft("/lib/pkg", wheel, "/wheel/pkg");
  EXPECT_THAT(names_in(tree, "/lib64/pkg"), ElementsAre("new.py"));
  tree.graft("/lib/other.py", wheel, "/wheel/pkg/new.py");
  EXPECT_EQ(tree.read("/lib/other.py"), "new");
  tree.graft("/opt/deep/file", base, "/alias");
  EXPECT_THAT(names_in(tree, "/opt"), ElementsAre("deep"));
  EXPECT_EQ(tree.map("/opt/deep/../deep/file"), "old");
}

}  // namespace
}  // namespace kilter
