#include "checks/check.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "checks/inquiry.h"
#include "environment/testing.h"
#include "files/overlay_tree.h"

namespace kilter {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

Result<Report> check_tree(const Tree& tree, const CheckRequest& request) {
  const Machine machine{.working_directory = "/project", .architecture = "x86_64"};
  const Environment environment = open_environment(tree, machine, "/env").value();
  Workers workers(0);
  const Inquiry inquiry(tree, machine, environment, workers);
  return check(inquiry, request);
}

Report check_code(const Tree& tree, const std::string& code) {
  return check_tree(tree, {.questions = {{Question::Kind::code, code}}}).value();
}

auto has_code(Code code) { return Field(&Finding::code, code); }
auto has_verdict(Verdict verdict) { return Field(&Answer::verdict, verdict); }

/// `import trainer` fails, because hub 2.0 dropped a name.
class Check : public testing::Test {
 public:
  Check() {
    memory.add_directory("/project");
    add_distribution(memory, site, "hub", "2.0", {{"hub/__init__.py", "def download(): pass\n"}});
    add_distribution(memory, site, "trainer", "1.0", {{"trainer/__init__.py", "from hub import cached_download\n"}},
                     "Requires-Dist: hub\n");
  }

  MemoryTree memory;
  std::string site = add_python(memory, "/env");
};

TEST_F(Check, AnswersEachQuestionInOrder) {
  memory.add_file("/project/train.py", "import hub\nimport trainer\n");
  const Report report =
      check_tree(memory, {.questions = {{Question::Kind::code, "import hub"}, {Question::Kind::path, "train.py"}}})
          .value();
  EXPECT_THAT(report.answers, ElementsAre(has_verdict(Verdict::ok), has_verdict(Verdict::error)));
  ASSERT_THAT(report.findings, ElementsAre(has_code(Code::missing_name)));
  EXPECT_THAT(report.findings[0].packages, UnorderedElementsAre("hub", "trainer"));
  EXPECT_THAT(report.findings[0].chain, ElementsAre(Field(&Step::line, 2U), Field(&Step::line, 1U)));
}

TEST_F(Check, NoQuestionMeansTheWholeEnvironment) {
  const Report report = check_tree(memory, {}).value();
  ASSERT_THAT(report.findings, ElementsAre(has_code(Code::missing_name)));
  EXPECT_THAT(report.findings[0].affects, ElementsAre("import trainer"));
}

TEST_F(Check, RefusesCodeThatDoesNotParse) {
  const Result<Report> report = check_tree(memory, {.questions = {{Question::Kind::code, "import ("}}});
  ASSERT_FALSE(report);
  EXPECT_THAT(report.error().message, HasSubstr("syntax error"));
}

TEST_F(Check, HidingAPackageBreaksItsImport) {
  OverlayTree overlay(memory);
  overlay.hide(site + "/hub");
  overlay.hide(site + "/hub-2.0.dist-info");
  EXPECT_THAT(check_code(overlay, "import hub").findings, ElementsAre(has_code(Code::missing_module)));
  EXPECT_THAT(check_code(memory, "import hub").findings, IsEmpty());
}

TEST_F(Check, GraftingAnotherReleaseMendsAnImport) {
  MemoryTree wheel;
  add_distribution(wheel, "/wheel", "hub", "1.0", {{"hub/__init__.py", "def cached_download(): pass\n"}});
  OverlayTree overlay(memory);
  overlay.hide(site + "/hub");
  overlay.hide(site + "/hub-2.0.dist-info");
  overlay.graft(site, wheel, "/wheel");
  const Report report = check_code(overlay, "import trainer");
  EXPECT_THAT(report.answers, ElementsAre(has_verdict(Verdict::ok)));
  EXPECT_THAT(report.findings, IsEmpty());
}

TEST_F(Check, AFileInTheWorkingDirectoryShadowsAPackage) {
  memory.add_file("/project/hub.py", "");
  EXPECT_THAT(check_code(memory, "from hub import download").findings, ElementsAre(has_code(Code::shadowed_package)));
}

}  // namespace
}  // namespace kilter
