#include "runtime/state.h"

#include <algorithm>
#include <array>

#include "files/path.h"
#include "support/text.h"

namespace kilter {
namespace {

/// data/hook/choice.py reads the same format.
constexpr std::string_view format_line = "format\t1";

}  // namespace

const Assignment* HookState::find(std::string_view module) const {
  const auto found = std::ranges::find(assignments, module, &Assignment::module);
  return found != assignments.end() ? &*found : nullptr;
}

std::string HookState::path_of(const Assignment& assignment) const { return join_path(folder, assignment.library); }

std::string HookState::text() const {
  std::string text = std::string(format_line) + '\n';
  for (const Assignment& one : assignments) {
    const std::string sharing = one.shared ? "shared" : "own";
    text += join(std::array{one.module, one.library, one.release, one.pin, sharing}, "\t") + '\n';
  }
  return text;
}

Result<HookState> read_hook_state(const Tree& tree, const std::string& folder) {
  HookState state{folder};
  const std::string path = join_path(folder, state_name);
  if (tree.stat(path).kind == FileKind::missing) return state;
  const Result<std::string> text = tree.read(path, {.length = 1U << 16U});
  if (!text) return tl::unexpected(text.error());
  const auto refuse = [&] {
    return fail(path + " is damaged, or was written by a newer kilter; `kilter runtime remove` clears it");
  };
  const std::vector<std::string_view> lines = split(*text, '\n');
  if (lines.front() != format_line || !lines.back().empty()) return refuse();
  for (const std::string_view line : std::span(lines).subspan(1, lines.size() - 2)) {
    const std::vector<std::string_view> fields = split(line, '\t');
    if (fields.size() != 5 || fields[1].empty()) return refuse();
    state.assignments.push_back({std::string(fields[0]), std::string(fields[1]), std::string(fields[2]),
                                 std::string(fields[3]), fields[4] == "shared"});
  }
  return state;
}

Result<HookState> active_hook_state(const Tree& tree, const Environment& environment) {
  for (const StartupLine& line : environment.startup_lines) {
    if (before(base_name(line.file), '.') != hook_name) continue;
    return read_hook_state(tree, join_path(parent_path(line.file), hook_name));
  }
  return HookState();
}

}  // namespace kilter
