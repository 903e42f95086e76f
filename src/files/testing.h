#pragma once

#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>

#include "files/path.h"
#include "support/text.h"

// For tests only: real files and real programs, to compare the models with.

namespace kilter {

struct CommandResult {
  int status = 0;      // as a shell reports it: 128 plus the signal for a crash
  std::string output;  // standard output and standard error
};

inline CommandResult run_command(std::string_view shell_text) {
  const std::string command = "exec 2>&1\n" + std::string(shell_text);
  FILE* pipe = popen(command.c_str(), "r");  // NOLINT(cert-env33-c, bugprone-command-processor): a shell is the point
  if (pipe == nullptr) throw std::runtime_error("cannot start a shell");
  CommandResult result;
  std::array<char, 4096> block{};
  while (feof(pipe) == 0 && ferror(pipe) == 0) {
    result.output.append(block.data(), fread(block.data(), 1, block.size(), pipe));
  }
  const int status = pclose(pipe);
  result.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return result;
}

/// A new, empty folder that is deleted with this object.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { run_command("rm -rf " + shell_quote(path_)); }  // NOLINT(bugprone-exception-escape)

  [[nodiscard]] const std::string& path() const { return path_; }

  /// Makes any missing parents, and gives the file's absolute path.
  std::string write(std::string_view relative, std::string_view contents) const {  // NOLINT(modernize-use-nodiscard)
    std::string path = (path_ + "/").append(relative);
    for (size_t end = path.find('/', path_.size() + 1); end != std::string::npos; end = path.find('/', end + 1)) {
      mkdir(path.substr(0, end).c_str(), ACCESSPERMS);
    }
    FILE* file = fopen(path.c_str(), "wb");
    if (file == nullptr) throw std::runtime_error("cannot write " + path);
    const bool complete = contents.empty() || fwrite(contents.data(), contents.size(), 1, file) == 1;
    if (fclose(file) != 0 || !complete) throw std::runtime_error("cannot write " + path);
    return path;
  }

 private:
  std::string path_ = "/tmp/kilter-test-XXXXXX";
};

}  // namespace kilter
