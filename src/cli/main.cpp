#include <malloc.h>
#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <exception>
#include <span>

#include "cli/command.h"
#include "cli/host.h"
#include "report/display.h"

namespace kilter {
namespace {

/// The model of Python recurses as deeply as the imports and calls that it follows. Pages cost nothing until touched.
constexpr size_t stack_size = size_t{512} << 20U;

#ifdef KILTER_SANITIZE
constexpr bool runs_destructors = true;
#else
constexpr bool runs_destructors = false;
#endif

ExitStatus complain(std::string_view message) {
  std::fputs(("kilter: " + printable(message) + '\n').c_str(), stderr);
  return ExitStatus::could_not_run;
}

/// Allocates nothing, so it is safe in a signal handler and when memory has run out.
[[noreturn]] void give_up(std::string_view line) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
  _exit(static_cast<int>(ExitStatus::could_not_run));
}

[[noreturn]] void give_up_on_exception() {
  try {
    if (std::current_exception()) throw;
  } catch (const std::bad_alloc&) {
    give_up("kilter: out of memory\n");
  } catch (const std::exception& error) {
    _exit(static_cast<int>(complain(std::string("internal error: ") + error.what())));
  }
  give_up("kilter: internal error\n");
}

void handle_failures() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGBUS, [](int) {
    give_up("kilter: a file shrank or became unreadable while it was being read; is an installer running?\n");
  });
  std::set_terminate(give_up_on_exception);
}

ExitStatus print(const Outcome& outcome) {
  const std::string& output = outcome.output;
  const bool written =
      std::fwrite(output.data(), 1, output.size(), stdout) == output.size() && std::fflush(stdout) == 0;
  // A reader that has seen enough, such as `head`, does not change the verdict.
  if (written || errno == EPIPE) return outcome.status;
  return complain(std::string("cannot write the output: ") + std::strerror(errno));
}

struct Invocation {
  std::span<char* const> arguments;
  ExitStatus status = ExitStatus::could_not_run;
};

void* run(void* argument) {
  Invocation& invocation = *static_cast<Invocation*>(argument);
  Host host;
  std::vector<Command> commands{check_command(),      fix_command(),    lock_command(),    install_subcommand(),
                                info_command(),       verify_command(), why_command(),     run_command(),
                                dockerfile_command(), job_command(),    runtime_command(), flags_command(),
                                explain_command()};
  commands.push_back(completions_command(commands));
  commands.push_back(man_command(commands));
  const Result<Outcome> outcome = run_command_line(invocation.arguments, commands, host);
  invocation.status = outcome ? print(*outcome) : complain(outcome.error().message);
  // Freeing memory and waiting for workers would only delay the answer.
  if (!runs_destructors) _exit(static_cast<int>(invocation.status));
  return nullptr;
}

ExitStatus run_on_large_stack(std::span<char* const> arguments) {
  Invocation invocation{arguments};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_size);
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, run, &invocation);
  pthread_attr_destroy(&attributes);
  if (error != 0) {
    return complain("cannot start a thread with a " + std::to_string(stack_size >> 20U) +
                    " MB stack; see `ulimit -v` and `ulimit -u`");
  }
  pthread_join(thread, nullptr);
  return invocation.status;
}

}  // namespace
}  // namespace kilter

#ifdef KILTER_SANITIZE
// Now and then OpenSSL does not free the state that it keeps for a thread.
extern "C" const char* __lsan_default_suppressions() { return "leak:CRYPTO_zalloc"; }
#endif

int main(int argc, char** argv) {
  // Otherwise a thread's heap grows by one system call for each page, and each large table is mapped afresh.
  mallopt(M_TOP_PAD, 64 << 20);
  mallopt(M_MMAP_THRESHOLD, 8 << 20);
  kilter::handle_failures();
  return static_cast<int>(kilter::run_on_large_stack({argv, static_cast<size_t>(argc)}));
}
