#include <gtest/gtest.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "syntax/testing/dump.h"

namespace kilter::syntax {
namespace {

/// `KILTER_ORACLE_FOLDER` names a folder to compare in place of the standard library's top-level modules.
std::string python_dumps() {
  const std::string_view here = __FILE__;
  std::string command = "python3 " + shell_quote(std::string(here.substr(0, here.rfind('/'))) + "/testing/dump_ast.py");
  if (const char* folder = std::getenv("KILTER_ORACLE_FOLDER")) command += " " + shell_quote(folder);
  std::string output;
  FILE* pipe = popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor): every word is quoted
  if (pipe == nullptr) return output;
  std::array<char, 1 << 16> block{};
  while (const size_t size = std::fread(block.data(), 1, block.size(), pipe)) output.append(block.data(), size);
  EXPECT_EQ(pclose(pipe), 0);
  return output;
}

std::string read_file(std::string_view path) {
  std::ostringstream text;
  text << std::ifstream(std::string(path), std::ios::binary).rdbuf();
  return text.str();
}

testing::AssertionResult same_dump(std::string_view ours, std::string_view pythons) {
  if (ours == pythons) return testing::AssertionSuccess();
  const auto agreed = static_cast<size_t>(std::ranges::mismatch(ours, pythons).in1 - ours.begin());
  const size_t start = agreed - std::min<size_t>(agreed, 100);
  return testing::AssertionFailure() << "\n  ours: " << ours.substr(start, 200)
                                     << "\nPython: " << pythons.substr(start, 200);
}

TEST(Oracle, TreesEqualPythonsWhetherBodiesAreDeferredOrNot) {
  const std::string output = python_dumps();
  const std::vector<std::string_view> lines = split(output, '\n');
  ASSERT_GT(lines.size(), 100U);
  for (size_t index = 0; index + 1 < lines.size(); index += 2) {
    const std::string source = read_file(lines[index]);
    for (const Bodies bodies : {Bodies::parse, Bodies::defer}) {
      EXPECT_TRUE(same_dump(Dump::of(source, bodies, Dump::Offsets::shown), lines[index + 1])) << lines[index];
    }
  }
}

}  // namespace
}  // namespace kilter::syntax
