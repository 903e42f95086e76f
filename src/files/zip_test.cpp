#include "files/zip.h"

#include <gtest/gtest.h>

#include <random>

#include "files/host_tree.h"
#include "files/testing.h"

namespace kilter {
namespace {

/// Null if the directory cannot be read. `bytes` and `read` must outlive the tree.
std::unique_ptr<ZipTree> open_zip(const std::string& bytes, uint64_t& read) {
  const ReadRange read_range = [&](ByteRange range) -> Result<std::string> {
    read += range.length;
    EXPECT_LE(range.offset + range.length, bytes.size());
    return bytes.substr(range.offset, range.length);
  };
  Result<std::vector<ZipMember>> members = read_zip_directory(bytes.size(), read_range);
  return members ? std::make_unique<ZipTree>(std::move(*members), bytes.size(), read_range) : nullptr;
}

/// By Python, in the wide format. Its member `big` is `size` bytes that cannot be compressed, and nine times as many
/// zeros.
std::string deflated_archive(const std::string& size) {
  const TemporaryFolder folder;
  const CommandResult made = run_command("cd " + folder.path() + R"( && python3 -c '
import random, sys, zipfile
zipfile.ZIP64_LIMIT = 0
with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
    archive.writestr("big", random.Random(1).randbytes(int(sys.argv[1])) + bytes(9 * int(sys.argv[1])))
    archive.writestr("a/b.py", "text")
' )" + size);
  EXPECT_EQ(made.status, 0) << made.output;
  return HostTree().read(folder.path() + "/a.zip").value_or("");
}

TEST(Zip, ShowsMembersAsATreeAndLeavesOutWhatWouldEscape) {
  const std::vector<std::pair<std::string, std::string>> files{
      {"a/b.py", "text"}, {"a/empty", ""}, {"../up", "x"}, {"/root", "x"}};
  const std::string bytes = write_zip(files);
  uint64_t read = 0;
  const auto tree = open_zip(bytes, read);
  EXPECT_EQ(tree->read("/a/b.py"), "text");
  EXPECT_EQ(tree->read("/a/empty"), "");
  EXPECT_EQ(tree->list("/")->entries().size(), 1U);
  EXPECT_NE(tree->stat("/").inode, tree->stat("/a").inode);
}

TEST(Zip, ReadsOnlyAsFarAsItIsAskedAndOnlyOnce) {
  const std::string bytes = deflated_archive("1000000");
  uint64_t read = 0;
  const auto tree = open_zip(bytes, read);
  EXPECT_EQ(tree->read("/big", {.length = 100})->size(), 100U);
  EXPECT_LT(read, 100'000U);
  EXPECT_EQ(tree->map("/big")->size(), 10'000'000U);
  EXPECT_LT(read, bytes.size() + 100'000);
  EXPECT_EQ(tree->read("/a/b.py"), "text");
}

TEST(Zip, RefusesASizeThatTheArchiveCannotHold) {
  const ReadRange never = [](ByteRange) -> Result<std::string> { return fail("it was read"); };
  const ZipTree tree({{.path = "a", .size = uint64_t{2} << 30U, .compressed_size = 9, .method = 8}}, 100, never);
  EXPECT_EQ(tree.map("/a").error().message, "cannot read a: it is cut short");
}

TEST(Zip, DamageGivesAnErrorOrTheRightBytes) {
  const std::string sound = deflated_archive("20");
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the cases must repeat
  for (int round = 0; round < 5000; ++round) {
    std::string bytes = sound;
    bytes[random() % bytes.size()] = static_cast<char>(random());
    uint64_t read = 0;
    const auto tree = open_zip(bytes, read);
    ASSERT_EQ(tree ? tree->read("/a/b.py").value_or("text") : "text", "text");
  }
}

}  // namespace
}  // namespace kilter
