#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "files/testing.h"
#include "support/text.h"

// For tests only: small libraries and programs, made by the real compiler.

namespace kilter {

class BuildFolder : public TemporaryFolder {
 public:
  [[nodiscard]] std::string at(std::string_view relative) const { return path() + "/" + std::string(relative); }

  /// Runs in the folder, and throws if the command fails.
  void shell(const std::string& command) const {
    const CommandResult result = run_command("cd " + shell_quote(path()) + " && " + command);
    if (result.status != 0) throw std::runtime_error(command + ": " + result.output);
  }

  /// `flags` are shell words. Every library among them becomes a dependency, used or not.
  void program(std::string_view output, std::string_view source, std::string_view flags = {}) const {
    shell("printf %s " + shell_quote(source) + " > source.c");
    const std::string target = shell_quote(output);
    shell("mkdir -p \"$(dirname " + target + ")\" && gcc -w -fPIC source.c -Wl,--no-as-needed -o " + target + " " +
          std::string(flags));
  }

  /// Its soname is its file name.
  void library(std::string_view output, std::string_view source = {}, std::string_view flags = {}) const {
    program(output, source, "-shared -Wl,-soname," + std::string(after_last(output, '/')) + " " + std::string(flags));
  }

  /// The flag that gives a library the symbol versions of `script`.
  [[nodiscard]] std::string versions(std::string_view script) const {
    shell("printf %s " + shell_quote(script) + " > versions.map");
    return "-Wl,--version-script=versions.map";
  }

  [[nodiscard]] std::string bytes(std::string_view relative) const {
    return run_command("cat " + shell_quote(at(relative))).output;
  }
};

inline std::string rpath(std::string_view folders) {
  return " -Wl,--disable-new-dtags,-rpath," + shell_quote(folders) + " ";
}

inline std::string runpath(std::string_view folders) {
  return " -Wl,--enable-new-dtags,-rpath," + shell_quote(folders) + " ";
}

}  // namespace kilter
