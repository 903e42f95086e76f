#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "packaging/metadata.h"
#include "packaging/record.h"
#include "packaging/requirements_file.h"

namespace kilter {
namespace {

using testing::ElementsAre;
using Files = std::map<std::string, std::string, std::less<>>;

/// The requirements of /p/r.txt, or else the error.
std::vector<std::string> read(const Files& files) {
  const auto parsed = read_requirements_file("/p/r.txt", [&](std::string_view path) -> Result<std::string> {
    const auto found = files.find(path);
    if (found == files.end()) return fail("cannot read " + std::string(path));
    return found->second;
  });
  if (!parsed) return {parsed.error().message};
  std::vector<std::string> texts;
  for (const Requirement& requirement : parsed->requirements) texts.push_back(requirement.text());
  return texts;
}

TEST(RequirementsFile, ReadsWhatPipDoes) {
  EXPECT_THAT(
      read({{"/p/r.txt",
             "\xef\xbb\xbf# pins \\\r\n--require-hashes\r\n--index-url file:///index\r\n"
             "NumPy==2.1 \\\r\n  --hash=sha256:00 \\\r\n  --hash=sha256:11\r\n  # via torch\r\n"
             "-r sub/more.txt\n-c limits.txt\n-e .\n./folder[x]\n-e git+file:///repo#egg=tool\n"
             "wheels/torch-2.4.0%2Bcpu-cp312-cp312-linux_x86_64.whl\nlib @ file:///lib.zip#sha256=0"},
            {"/p/sub/more.txt", "--requirement=last.txt"},
            {"/p/sub/last.txt", "jax[cuda12] >= 0.4  # why"}}),
      ElementsAre("numpy==2.1", "jax[cuda12]>=0.4", "tool", "torch==2.4.0+cpu", "lib @ file:///lib.zip#sha256=0"));
}

TEST(RequirementsFile, DecodesUtf16) {
  using namespace std::string_literals;
  EXPECT_THAT(read({{"/p/r.txt", "\xff\xfex\0<\0002\0\r\0\n\0-\0r\0\xe9\0"s}, {"/p/é", "\xfe\xff\0y"s}}),
              ElementsAre("x<2", "y"));
}

TEST(RequirementsFile, ErrorsNameTheLine) {
  EXPECT_THAT(read({{"/p/r.txt", "a \\\n >1\ntorch=2"}}),
              ElementsAre("/p/r.txt:3: invalid requirement `torch=2`: expected versions such as >=1.2,<2"));
  EXPECT_THAT(read({{"/p/r.txt", "\n-r gone.txt"}}), ElementsAre("/p/r.txt:2: cannot read /p/gone.txt"));
  EXPECT_THAT(read({{"/p/r.txt", "-r r.txt"}}), ElementsAre("/p/r.txt:1: /p/r.txt includes itself"));
}

TEST(Marker, IsUnknownOnlyWhereAnUnknownValueDecides) {
  const auto evaluate = [](const std::string& rest) {
    return Marker::parse("platform_release > '5' " + rest).value().evaluate({{"os_name", "posix"}});
  };
  EXPECT_EQ(evaluate("and os_name == 'posix'"), std::nullopt);
  EXPECT_EQ(evaluate("and os_name == 'nt'"), false);
  EXPECT_EQ(evaluate("or os_name == 'posix'"), true);
  EXPECT_EQ(evaluate("or os_name == 'nt'"), std::nullopt);
  EXPECT_FALSE(Marker::parse(std::string(100000, '(')));
}

TEST(Version, RefusesNumbersThatDoNotFit) {
  EXPECT_FALSE(Version::parse("1.99999999999999999999999"));
  EXPECT_FALSE(Version::parse("1a99999999999999999999999"));
}

TEST(Metadata, StopsAtTheDescription) {
  const Result<Metadata> metadata = parse_metadata(
      "Name: A_b\r\nLicense: long\r\n        \r\n  Version: 9\r\nversion: 1.0\r\nRequires-Dist: x (>=1)\r\n"
      "Requires-Dist: y>=1.*\r\nProvides-Extra: And_Cuda\r\n\r\nRequires-Dist: prose\r\n");
  ASSERT_TRUE(metadata);
  EXPECT_EQ(metadata->version, "1.0");
  EXPECT_THAT(metadata->requirement_lines, ElementsAre("x (>=1)", "y>=1.*"));
  EXPECT_EQ(metadata->requirements.size(), 1U);
  EXPECT_THAT(metadata->extras, ElementsAre("and-cuda"));
  EXPECT_FALSE(parse_metadata(""));
}

TEST(Metadata, ConvertsEggSections) {
  EXPECT_THAT(parse_egg_requirements("a\n\n[:os_name=='nt']\nb\n[x]\nc\n[y:os_name=='nt']\nd>1\n"),
              ElementsAre("a", "b; os_name=='nt'", "c; extra == \"x\"", "d>1; (os_name=='nt') and extra == \"y\""));
}

TEST(EntryPoints, SplitsTheObjectReference) {
  const std::vector<EntryPoint> entries =
      parse_entry_points("[console_scripts]\n# no\nrun = a.b : c.d [X, y]\n[p]\nq=r");
  ASSERT_EQ(entries.size(), 2U);
  EXPECT_THAT(entries[0],
              testing::FieldsAre("console_scripts", "run", "a.b : c.d [X, y]", "a.b", "c.d", ElementsAre("x", "y")));
  EXPECT_THAT(entries[1], testing::FieldsAre("p", "q", "r", "r", "", ElementsAre()));
}

TEST(Record, ReadsCsv) {
  const Result<Record> record = parse_record("a.py,sha256=x,12\r\n\"b,\"\"c\"\".py\",,\n\n\"open,\n");
  ASSERT_TRUE(record);
  EXPECT_THAT(record->files, ElementsAre(testing::FieldsAre("a.py", "sha256=x", 12U),
                                         testing::FieldsAre("b,\"c\".py", "", std::nullopt), testing::_));
  EXPECT_FALSE(parse_record("a.py,,\nb.p"));
  EXPECT_FALSE(parse_record(std::string(9, '\0')));
}

TEST(Requirement, AnAddressHoldsNoControlCharacter) {
  EXPECT_TRUE(Requirement::parse("a @ file:///a.whl ; extra == 'x'"));
  EXPECT_FALSE(Requirement::parse("a @ file:///a.whl\v ; extra == 'x'"));
}

}  // namespace
}  // namespace kilter
