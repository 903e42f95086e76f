#include "runtime/invocation.h"

#include <algorithm>

#include "environment/programs.h"
#include "files/path.h"
#include "support/text.h"
#include "support/words.h"

namespace kilter {
namespace {

using Words = std::span<const std::string>;
using Kind = Invocation::Target::Kind;

/// Commands and modules that start the script which they are given, in the same environment.
constexpr std::string_view launchers[] = {
    "accelerate", "accelerate-launch",        "accelerate.commands.launch", "cProfile", "deepspeed",
    "horovodrun", "torch.distributed.launch", "torch.distributed.run",      "torchrun",
};

/// Where an interpreter's path is too long for `#!` or has a space, installers write a line that both the shell and
/// Python accept: `'''exec' "/the path/python" "$0" "$@"`. A relocatable one finds the interpreter beside itself.
std::string trampoline_target(const Tree& tree, const std::string& program, std::string_view line) {
  constexpr std::string_view start = "'''exec' ";
  const size_t end = line.rfind(" \"$0\" ");
  if (!line.starts_with(start) || end == std::string_view::npos || end < start.size()) return {};
  const std::string_view word = trim(line.substr(start.size(), end - start.size()), "'\"");
  if (!word.starts_with("$(dirname")) return replace_all(word, R"('"'"')", "'");
  return join_path(parent_path(tree.real_path(program)), trim(base_name(word), "'\""));
}

/// The program and options of a script's `#!` line.
std::vector<std::string> read_shebang(const Tree& tree, const Machine& machine, const std::string& program) {
  const std::string start = tree.read(program, {.length = 8192}).value_or("");
  if (!start.starts_with("#!")) return {};
  const std::vector<std::string_view> lines = split(start, '\n');
  if (lines.size() > 1) {
    if (std::string target = trampoline_target(tree, program, lines[1]); !target.empty()) return {std::move(target)};
  }
  std::vector<std::string> words = split_words(lines[0].substr(2));
  if (words.size() < 2 || base_name(words[0]) != "env") return words;
  words.erase(words.begin(), words.begin() + (words[1] == "-S" && words.size() > 2 ? 2 : 1));
  words[0] = contains(words[0], "/") ? words[0] : find_on_path(tree, machine, words[0]).value_or("");
  return words;
}

class Reader {
 public:
  Reader(const Tree& tree, const Machine& machine, std::string interpreter)
      : tree_(tree), machine_(machine), invocation_{.interpreter = std::move(interpreter)} {}

  /// By the rules of CPython's command line: letters may be joined, and one that takes a value ends its word.
  Invocation read(Words words) && {
    while (!words.empty() && words[0].starts_with('-') && words[0] != "--") {
      const std::string_view word = words[0];
      words = words.subspan(1);
      const bool is_long = word == "--check-hash-based-pycs";
      const size_t last = is_long ? word.size() - 1 : word.find_first_of("cmWX");
      if (!is_long && !read_switches(word.substr(1, last - 1), word)) return std::move(invocation_);
      if (last == std::string_view::npos) continue;
      std::string value(word.substr(last + 1));
      if (value.empty() && words.empty()) return std::move(invocation_);
      if (value.empty()) value = std::exchange(words, words.subspan(1))[0];
      if (word[last] == 'c') return add({Kind::code, value}, {});
      if (word[last] == 'm') return add({Kind::module, value}, words);
    }
    if (!words.empty() && words[0] == "--") words = words.subspan(1);
    return words.empty() ? std::move(invocation_) : add_script(words[0], words.subspan(1));
  }

 private:
  /// False if Python then runs nothing that can be checked: standard input, its help, or code without `site`.
  bool read_switches(std::string_view letters, std::string_view word) {
    const auto has = [&](const char* any) { return letters.find_first_of(any) != std::string_view::npos; };
    invocation_.ignores_variables |= has("EI");
    invocation_.skips_user_site |= has("sI");
    invocation_.has_safe_path |= has("PI");
    invocation_.skips_assertions |= has("O");
    return word != "-" && !has("-ShV?x");
  }

  [[nodiscard]] FileKind kind_of(const std::string& path) const {
    return tree_.stat(join_path(machine_.working_directory, path)).kind;
  }

  Invocation add_script(const std::string& path, Words rest) {
    if (kind_of(path) == FileKind::directory) return add({Kind::script, join_path(path, "__main__.py")}, {});
    // Reading a pipe would take the code away from Python.
    if (kind_of(path) == FileKind::other || path == "/dev/stdin" || path.starts_with("/dev/fd/")) return invocation_;
    const bool is_binary =
        contains(tree_.read(join_path(machine_.working_directory, path), {.length = 4096}).value_or(""), {"\0", 1});
    return is_binary ? invocation_ : add({Kind::script, path}, rest);
  }

  Invocation add(const Invocation::Target& target, Words rest) {
    invocation_.targets.push_back(target);
    if (std::ranges::count(launchers, base_name(target.text)) == 0) return invocation_;
    for (const std::string& word : rest) {
      // With these, a later word that ends in .py is only an argument.
      if (word == "-m" || word == "--module" || word == "--no-python" || word == "--no_python") break;
      if (word.starts_with('-') || !word.ends_with(".py")) continue;
      if (kind_of(word) == FileKind::file) invocation_.targets.push_back({Kind::script, word});
      break;
    }
    return invocation_;
  }

  const Tree& tree_;
  const Machine& machine_;
  Invocation invocation_;
};

}  // namespace

Variables Invocation::as_variables(Variables given) const {
  if (ignores_variables) std::erase_if(given, [](const auto& entry) { return entry.first.starts_with("PYTHON"); });
  if (skips_user_site) given["PYTHONNOUSERSITE"] = "1";
  if (has_safe_path) given["PYTHONSAFEPATH"] = "1";
  if (skips_assertions) given["PYTHONOPTIMIZE"] = "1";
  return given;
}

Invocation read_invocation(const Tree& tree, const Machine& machine, const std::string& program, Words arguments) {
  if (is_python_name(program)) return Reader(tree, machine, program).read(arguments);
  std::vector<std::string> words = read_shebang(tree, machine, program);
  if (words.empty() || !is_python_name(words[0])) return {};
  words.push_back(program);
  words.insert(words.end(), arguments.begin(), arguments.end());
  return Reader(tree, machine, words[0]).read(Words(words).subspan(1));
}

}  // namespace kilter
