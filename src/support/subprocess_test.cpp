#include "support/subprocess.h"

#include <gtest/gtest.h>

#include <csignal>

namespace kilter {
namespace {

using namespace std::chrono_literals;

ChildResult shell(const std::string& code, std::optional<std::chrono::milliseconds> limit = {}) {
  return run_child({{"/bin/sh", "-c", code}, {{"WORD", "a b"}, {"PATH", "/usr/bin:/bin"}}}, limit).value();
}

TEST(Subprocess, KeepsTheStreamsAndTheStatusApart) {
  const ChildResult result = shell(R"(cat; echo "$WORD$HOME"; echo oops >&2; exit 3)");
  EXPECT_EQ(result.output, "a b\n");
  EXPECT_EQ(result.errors, "oops\n");
  EXPECT_EQ(result.end, ChildResult::End::exited);
  EXPECT_EQ(result.code, 3);
}

TEST(Subprocess, ReportsASignal) {
  const ChildResult result = shell("kill -TERM $$");
  EXPECT_EQ(result.end, ChildResult::End::signalled);
  EXPECT_EQ(result.code, SIGTERM);
}

TEST(Subprocess, StopsASilentOrEndlessChildAtTheLimit) {
  EXPECT_EQ(shell("exec sleep 1000", 50ms).end, ChildResult::End::timed_out);
  const ChildResult endless = shell("exec yes", 50ms);
  EXPECT_EQ(endless.end, ChildResult::End::timed_out);
  EXPECT_LE(endless.output.size(), 2U << 20U);
}

TEST(Subprocess, DoesNotWaitForAGrandchild) {
  const ChildResult result = shell("sleep 1000 & echo $!");
  EXPECT_TRUE(result.succeeded());
  EXPECT_EQ(kill(std::stoi(result.output), SIGKILL), 0);
}

TEST(Subprocess, NamesAProgramThatIsNotThere) {
  EXPECT_EQ(run_child({{"/no/such"}}).error().message, "cannot run /no/such: No such file or directory");
}

}  // namespace
}  // namespace kilter
