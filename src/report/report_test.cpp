#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "report/display.h"
#include "report/render.h"

namespace kilter {
namespace {

using testing::HasSubstr;
using testing::Not;

class Rendering : public testing::Test {
 public:
  Rendering() {
    environment.python = {.prefix = "/home/ada/work/.venv", .minor_version = 10, .micro_version = 4};
    environment.chosen_by = "VIRTUAL_ENV";
    environment.search_path = {{"/usr/lib/python3.10", PathOrigin::standard_library}, {site, PathOrigin::site}};
    machine.variables = {{"HOME", "/home/ada/"}, {"USER", "ada"}};
    machine.working_directory = "/home/ada/work";
    machine.architecture = "x86_64";
    machine.glibc_version = "2.36";
  }

  std::string text_of(Finding finding) const { return render_text({.findings = {std::move(finding)}}, presentation); }
  std::string markdown_of(Finding finding) const {
    return render_markdown({.findings = {std::move(finding)}}, presentation);
  }

  std::string site = "/home/ada/work/.venv/lib/python3.10/site-packages";
  Environment environment;
  Machine machine;
  Presentation presentation{environment, machine, std::chrono::milliseconds(70)};
};

TEST_F(Rendering, TextShowsTheChainTheProofAndTheFix) {
  const Finding finding{
      .code = Code::undefined_symbol,
      .title = "text 0.18 was built for an older core than 2.4",
      .chain = {{"/home/ada/work/train.py", 3, "  import text"}, {site + "/text/é.py", 58, "loads " + site + "/a.so"}},
      .evidence = {{"which needs", "core::parse()"}},
      .advice = {{"", "pip install core==2.3"}, {"Drop text:", "pip uninstall text"}},
      .affects = {"train.py", "import text"},
  };
  const Report report{.answers = {{"import lazy", Verdict::undecided, {"a module name is computed"}}},
                      .findings = {finding},
                      .modules_followed = 781,
                      .libraries_followed = 1,
                      .silenced = 2};
  EXPECT_EQ(render_text(report, presentation),
            R"(Checking .venv (Python 3.10.4, 0 packages, from VIRTUAL_ENV) on this machine (no GPU, x86_64, glibc 2.36)

error[undefined-symbol]: text 0.18 was built for an older core than 2.4
  train.py:3    import text
  text/é.py:58  loads a.so
  which needs   core::parse()
  also affects: import text
  fix: pip install core==2.3
   or: Drop text:
       pip uninstall text

undecided: import lazy
  a module name is computed

1 error, 1 undecided, 2 silenced. Followed 781 modules and 1 library in 70 ms.
)");
}

TEST_F(Rendering, CompetingCopiesStayDistinctAndCommandsWhole) {
  const std::string text = text_of({
      .title = "/home/ada/work/yaml.py and /mnt/home/ada/work/yaml.py hide " + site + "/yaml.py",
      .advice = {{"", "rm " + site + "/yaml.py"}},
  });
  EXPECT_THAT(text, HasSubstr(": ./yaml.py and /mnt/home/ada/work/yaml.py hide yaml.py\n"));
  EXPECT_THAT(text, HasSubstr("rm " + site + "/yaml.py\n"));
}

TEST_F(Rendering, ALongChainFoldsInTheMiddle) {
  Finding finding;
  for (uint32_t line = 1; line <= 20; ++line) finding.chain.push_back({"-c", line, "x"});
  EXPECT_THAT(text_of(finding), HasSubstr("  -c:3   x\n  ...    13 more steps\n  -c:17  x\n"));
  presentation.verbose = true;
  EXPECT_THAT(text_of(finding), HasSubstr("-c:10"));
}

TEST_F(Rendering, ManyWarningsOfOneCodeFoldButErrorsNever) {
  Report report;
  for (int i = 1; i <= 9; ++i) report.findings.push_back({.title = "error " + std::to_string(i)});
  for (int i = 1; i <= 9; ++i) report.findings.push_back({Severity::warning, Code::numpy_abi, std::to_string(i)});
  const std::string text = render_text(report, presentation);
  EXPECT_THAT(text, HasSubstr("error 9"));
  EXPECT_THAT(text, HasSubstr(": 3\n\nwarning[numpy-abi]: and 6 more, which --verbose shows\n\n9 errors, 9 warnings."));
  presentation.verbose = true;
  EXPECT_THAT(render_text(report, presentation), HasSubstr("warning[numpy-abi]: 9\n"));
}

TEST_F(Rendering, OnlyKilterItselfColours) {
  const Finding finding{.title = "\033[2J", .chain = {{"\033", 1, "\033"}}, .evidence = {{"\033", "\033"}}};
  EXPECT_THAT(text_of(finding), Not(HasSubstr("\033")));
  presentation.color = true;
  EXPECT_THAT(text_of(finding), HasSubstr("\033[1;31merror[import-raises]\033[0;1m: \\x1b[2J\033[0m\n"));
}

TEST_F(Rendering, MarkdownHidesTheUserAndEscapesMarkup) {
  const std::string markdown = markdown_of({
      .title = "__init__ of <b> is in /home/ada/.local",
      .evidence = {{"```", "/scratch/ada/adam.py"}},
      .advice = {{"", "rm /home/ada/x"}},
  });
  EXPECT_THAT(markdown, HasSubstr(R"(**error\[import-raises\]**: \_\_init\_\_ of \<b\> is in \~/.local)"));
  EXPECT_THAT(markdown, HasSubstr("\n````text\n```  /scratch/USER/adam.py\nfix: rm ~/x\n````\n"));
}

TEST_F(Rendering, JsonIsAsciiAndLeavesOutTheCause) {
  const Report report{.findings = {{.title = "é\xff\033", .cause = "hidden"}}};
  const std::string json = render_json(report, presentation);
  EXPECT_THAT(json, HasSubstr(R"("title": "\u00e9\ufffd\u001b")"));
  EXPECT_THAT(json, HasSubstr(R"("verdict": "error")"));
  EXPECT_THAT(json, Not(HasSubstr("hidden")));
}

TEST(Printable, KeepsTextAndEscapesTheRest) {
  EXPECT_EQ(printable("naïve 模型 \U0001f600"), "naïve 模型 \U0001f600");
  EXPECT_EQ(printable("a\tb\nc\r\x7f"), R"(a b\nc\x0d\x7f)");
  EXPECT_EQ(printable("\u009b\u2028"), R"(\u009b\u2028)");
  // Overlong, a surrogate, beyond Unicode, and cut short.
  EXPECT_EQ(printable("\xc0\xaf \xed\xa0\x80 \xf4\x90\x80\x80 \xe6\xa8"),
            R"(\xc0\xaf \xed\xa0\x80 \xf4\x90\x80\x80 \xe6\xa8)");
}

TEST(Abbreviate, CutsBetweenCharacters) {
  EXPECT_EQ(abbreviate("ééééé", 5), "ééééé");
  EXPECT_EQ(abbreviate("éééééé", 5), "éé...");
}

}  // namespace
}  // namespace kilter
