#include "machine/machine.h"

#include <gtest/gtest.h>

#include "files/host_tree.h"
#include "files/memory_tree.h"
#include "files/testing.h"

namespace kilter {
namespace {

TEST(Machine, AgreesWithTheSystem) {
  const Machine machine = detect_machine(HostTree());
  EXPECT_EQ("glibc " + machine.glibc_version + "\n", run_command("getconf GNU_LIBC_VERSION").output);
  EXPECT_EQ(machine.architecture + "\n", run_command("uname -m").output);
  EXPECT_EQ(machine.working_directory + "\n", run_command("pwd -P").output);
  EXPECT_EQ(machine.variable("PATH"), run_command("printf %s \"$PATH\"").output);
}

TEST(Machine, HasTheCpuLevelThatTheLoaderReports) {
  const Machine machine = detect_machine(HostTree());
  if (machine.architecture != "x86_64") GTEST_SKIP();
  const std::string help = run_command("/lib64/ld-linux-x86-64.so.2 --help").output;
  for (int level = 2; level <= 4; ++level) {
    EXPECT_EQ(contains(help, "x86-64-v" + std::to_string(level) + " (supported"), machine.cpu_level >= level);
  }
}

TEST(Machine, DoesNotBorrowTheHostsGlibc) { EXPECT_EQ(detect_machine(MemoryTree()).glibc_version, ""); }

}  // namespace
}  // namespace kilter
