#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "files/memory_tree.h"
#include "findings/codes.h"
#include "findings/merge.h"
#include "findings/policy.h"
#include "support/embedded.h"
#include "support/text.h"

namespace kilter {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

Finding finding(Severity severity, Code code, const std::string& cause, std::vector<std::string> affects = {}) {
  return {.severity = severity, .code = code, .title = cause, .affects = std::move(affects), .cause = cause};
}

auto titled(const std::string& title) { return Field(&Finding::title, title); }

TEST(Codes, NamesRoundTrip) {
  EXPECT_EQ(name_of(Code::numpy_abi), "numpy-abi");
  for (const Code code : all_codes()) EXPECT_EQ(parse_code(name_of(code)).value(), code);
  EXPECT_FALSE(parse_code("numpy_abi"));
  EXPECT_FALSE(parse_code(""));
}

TEST(Codes, EachIsExplainedInFull) {
  for (const Code code : all_codes()) {
    const Explanation explanation = explain(code);
    EXPECT_TRUE(explanation.summary.ends_with('.')) << name_of(code);
    EXPECT_THAT(explanation.details, HasSubstr("Typical causes:")) << name_of(code);
    EXPECT_THAT(explanation.details, HasSubstr("What to do:")) << name_of(code);
    EXPECT_FALSE(contains(explanation.details, "## ")) << name_of(code);
  }
}

TEST(Codes, TheManualHasNoOthers) {
  std::vector<Code> documented;
  for (const std::string_view line : split(embedded_file("codes.md"), '\n')) {
    if (line.starts_with("## ")) documented.push_back(parse_code(line.substr(3)).value());
  }
  EXPECT_THAT(documented, testing::UnorderedElementsAreArray(all_codes()));
}

TEST(Merge, KeepsTheWorstFindingOfACauseAndUnitesItsQuestions) {
  Finding worst = finding(Severity::error, Code::missing_name, "cause", {"b"});
  worst.title = "the worst";
  const auto merged = merge_findings({finding(Severity::warning, Code::missing_name, "cause", {"a", "b"}), worst,
                                      finding(Severity::error, Code::missing_name, "cause", {"c"})});
  ASSERT_THAT(merged, ElementsAre(titled("the worst")));
  EXPECT_THAT(merged[0].affects, ElementsAre("b", "a", "c"));
}

TEST(Merge, PutsErrorsFirstAndOtherwiseKeepsTheOrder) {
  const auto merged = merge_findings({
      finding(Severity::note, Code::numpy_abi, "note"),
      finding(Severity::warning, Code::numpy_abi, "warning"),
      finding(Severity::error, Code::numpy_abi, "z"),
      finding(Severity::error, Code::numpy_abi, "a"),
      finding(Severity::error, Code::missing_name, "z"),
  });
  EXPECT_THAT(merged, ElementsAre(titled("z"), titled("a"), titled("z"), titled("warning"), titled("note")));
}

TEST(Merge, TellsFindingsWithoutACauseApartByTitle) {
  EXPECT_THAT(merge_findings({{.title = "a"}, {.title = "b"}, {.title = "a"}}), ElementsAre(titled("a"), titled("b")));
}

TEST(IgnoreRules, NormaliseThePackage) {
  EXPECT_EQ(parse_ignore_rule("numpy-abi").value(), (IgnoreRule{Code::numpy_abi, ""}));
  EXPECT_EQ(parse_ignore_rule("numpy-abi:Scikit_Learn").value(), (IgnoreRule{Code::numpy_abi, "scikit-learn"}));
  for (const char* text : {"", ":", "numpy-abi:", ":numpy", "numpy-abi:a:b", "numpy"}) {
    EXPECT_FALSE(parse_ignore_rule(text)) << text;
  }
}

Report two_failures() {
  Report report{.answers = {{"import a", Verdict::error}, {"import b", Verdict::error}},
                .findings = {finding(Severity::error, Code::numpy_abi, "a", {"import a"}),
                             finding(Severity::error, Code::numpy_abi, "b", {"import b"})}};
  report.findings[0].packages = {"a", "numpy"};
  report.findings[1].packages = {"b", "numpy"};
  return report;
}

TEST(Silence, ClearsOnlyTheQuestionsThatFailedForThatReason) {
  Report report = two_failures();
  report.answers.push_back({"the whole environment", Verdict::error});
  silence(report, {{{Code::numpy_abi, "a"}, {Code::missing_name, "b"}}});
  EXPECT_THAT(report.findings, ElementsAre(titled("b")));
  EXPECT_EQ(report.silenced, 1);
  EXPECT_EQ(report.answers[0].verdict, Verdict::ok);
  EXPECT_EQ(report.answers[1].verdict, Verdict::error);
  EXPECT_EQ(report.answers[2].verdict, Verdict::error);
  EXPECT_EQ(overall_verdict(report), Verdict::error);
}

TEST(Silence, LeavesDoubtsStanding) {
  Report report = two_failures();
  report.answers[1].undecided_because = {"a module name is computed"};
  const IgnoreRule rules[] = {{Code::numpy_abi, ""}};
  silence(report, rules);
  EXPECT_EQ(report.silenced, 2);
  EXPECT_EQ(overall_verdict(report), Verdict::undecided);
}

TEST(Strictness, AlsoFailsWarningsAndDoubtsButNotNotes) {
  const Report warned{.findings = {{.severity = Severity::warning}}};
  const Report undecided{.answers = {{"import a", Verdict::undecided}}};
  for (const Report& report : {warned, undecided}) {
    EXPECT_TRUE(passes(report, Strictness::lenient));
    EXPECT_FALSE(passes(report, Strictness::strict));
  }
  EXPECT_TRUE(passes({.findings = {{.severity = Severity::note}}}, Strictness::strict));
  EXPECT_FALSE(passes(two_failures(), Strictness::lenient));
}

TEST(ProjectSettings, ComeFromTheNearestFileThatHasThem) {
  MemoryTree tree;
  tree.add_file("/a/pyproject.toml", "[tool.kilter]\nignore = ['missing-name']\n");
  tree.add_file("/a/b/pyproject.toml", "[tool.kilter]\nignore = ['numpy-abi:pandas']\n");
  tree.add_file("/a/b/c/pyproject.toml", "[project]\ndependencies = ['kilter']\n");
  tree.add_file("/a/b/c/d/pyproject.toml", "broken, but [ not addressed to us");
  EXPECT_THAT(project_ignore_rules(tree, "/a/b/c/d").value(), ElementsAre(IgnoreRule{Code::numpy_abi, "pandas"}));
  EXPECT_THAT(project_ignore_rules(tree, "/elsewhere").value(), IsEmpty());
}

TEST(ProjectSettings, AMistakeNamesTheFile) {
  for (const char* text : {"[tool.kilter", "tool.kilter = 1", "tool.kilter.ignore = 'numpy-abi'",
                           "tool.kilter.ignore = [1]", "tool.kilter.ignore = ['no']", "tool.kilter.ignores = []"}) {
    MemoryTree tree;
    tree.add_file("/pyproject.toml", text);
    const auto rules = project_ignore_rules(tree, "/a");
    ASSERT_FALSE(rules) << text;
    EXPECT_THAT(rules.error().message, StartsWith("/pyproject.toml:"));
  }
}

}  // namespace
}  // namespace kilter
