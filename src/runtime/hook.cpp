#include "runtime/hook.h"

#include <algorithm>

#include "elf/elf_file.h"
#include "environment/advice.h"
#include "files/changes.h"
#include "files/host_tree.h"
#include "files/listing.h"
#include "files/path.h"
#include "runtime/uv.h"
#include "support/embedded.h"
#include "support/subprocess.h"
#include "support/text.h"

namespace kilter {
namespace {

constexpr std::string_view library_in_package = "libtpu/libtpu.so";

Result<std::string> hook_folder(const Environment& environment) {
  return installation_site(environment).map([](const std::string& site) { return join_path(site, hook_name); });
}

Result<void> remove_hook(const std::string& folder) {
  for (const std::string& path : {folder + ".pth", folder + ".start", folder}) {
    const Result<void> removed = remove_path(path).and_then([&] { return remove_path(path + draft_suffix); });
    if (!removed) return removed;
  }
  return {};
}

/// Removes whatever `state` does not need, which includes what a killed run left.
Result<void> sweep(const HookState& state) {
  if (state.assignments.empty()) return remove_hook(state.folder);
  const HostTree fresh;
  for (const DirectoryEntry& entry : entries_in(fresh, join_path(state.folder, "runtimes"))) {
    const std::string runtime = join_path(state.folder, "runtimes/" + entry.name);
    const auto uses = [&](const Assignment& one) { return is_within(state.path_of(one), runtime); };
    if (std::ranges::any_of(state.assignments, uses)) continue;
    if (Result<void> removed = remove_path(runtime); !removed) return removed;
  }
  return {};
}

/// Where Python may not write bytecode, it would compile the hook at every start. The hook works without this.
void compile_hook(const Environment& environment, const std::string& folder) {
  std::ignore = run_child({{environment.python.executable, "-IBS", "-m", "compileall", "-fql", folder}},
                          std::chrono::seconds(30));
}

Result<void> write_hook(const Environment& environment, const HookState& state) {
  const std::string name(hook_name);
  const std::pair<std::string, std::string> files[] = {
      {join_path(state.folder, "choice.py"), std::string(embedded_file("hook/choice.py"))},
      {join_path(state.folder, "__init__.py"), std::string(embedded_file("hook/__init__.py"))},
      {join_path(state.folder, state_name), state.text()},
      // Python 3.15 runs a .start file in place of the code in the .pth file of the same name.
      {state.folder + ".start", name + ":install\n"},
      {state.folder + ".pth", "import " + name + "; " + name + ".install()\n"},
  };
  for (const auto& [path, contents] : files) {
    if (Result<void> written = write_file(path, contents); !written) return written;
  }
  compile_hook(environment, state.folder);
  return {};
}

Result<void> check_library(const Tree& tree, const std::string& path) {
  if (path.find_first_of("\t\n\r") != std::string::npos) return fail(path + " has a tab or a line break in its name");
  const Result<std::string_view> bytes = tree.map(path);
  if (!bytes) return tl::unexpected(bytes.error());
  const auto file = ElfFile::parse(*bytes);
  if (!file) return fail(path + " is not a shared library: " + std::string(file.error().reason));
  return {};
}

class Addition {
 public:
  Addition(const Tree& tree, const Machine& machine, const Environment& environment, const AddRequest& request,
           HookState state)
      : tree_(tree), machine_(machine), environment_(environment), request_(request), state_(std::move(state)) {}

  Result<HookState> make() && {
    if (Result<void> read = read_pins(); !read) return tl::unexpected(read.error());
    std::vector<Requirement> known;
    for (const std::optional<Requirement>& pin : pins_) {
      if (pin) known.push_back(*pin);
    }
    for (size_t i = 0; i < pins_.size(); ++i) {
      Result<Assignment> assignment = Assignment{.library = request_.library};
      if (request_.library.empty()) assignment = provide(request_.shared ? shared_pin(known) : *pins_[i]);
      if (!assignment) return tl::unexpected(assignment.error());
      assignment->module = request_.frameworks[i].module;
      assignment->pin = pins_[i] ? pins_[i]->text() : "";
      assignment->shared = request_.shared;
      std::erase_if(state_.assignments, [&](const Assignment& old) { return old.module == assignment->module; });
      state_.assignments.push_back(std::move(*assignment));
    }
    std::ranges::sort(state_.assignments, {}, &Assignment::module);
    return write_hook(environment_, state_).map([&] { return std::move(state_); });
  }

 private:
  Result<void> read_pins() {
    for (const TpuFramework& framework : request_.frameworks) {
      const Distribution* installed = environment_.find_distribution(framework.distribution);
      if (installed == nullptr) {
        return fail(std::string(framework.distribution) + " is not installed in " + environment_.python.prefix);
      }
      pins_.push_back(libtpu_pin(environment_, *installed));
      if (!pins_.back() && request_.library.empty()) {
        return fail(installed->label() + " does not say which libtpu it needs; give one with --library");
      }
    }
    return {};
  }

  Result<Assignment> provide(const Requirement& pin) {
    // A shared pin may be a range, and all who share it must get the same file.
    if (request_.shared && shared_) return *shared_;
    const auto serves = [&](const Assignment& one) {
      return meets_pin(one.release, pin) && tree_.stat(state_.path_of(one)).kind == FileKind::file;
    };
    const auto present = std::ranges::find_if(state_.assignments, serves);
    Result<Assignment> provided = present != state_.assignments.end() ? *present : install(pin);
    if (provided) shared_ = *provided;
    return provided;
  }

  [[nodiscard]] Result<Assignment> install(const Requirement& pin) const {
    if (request_.on_install) request_.on_install(pin.text());
    const std::string staging = join_path(state_.folder, "runtimes/staging");
    const Result<void> ran = remove_path(staging).and_then(
        [&] { return request_.install ? request_.install(pin, staging) : install_from_index(pin, staging); });
    if (!ran) return fail("cannot install " + pin.text() + ": " + ran.error().message);
    return keep(staging, pin);
  }

  [[nodiscard]] Result<void> install_from_index(const Requirement& pin, const std::string& folder) const {
    std::vector<std::string> arguments{
        "pip", "install", "--quiet", "--no-deps", "--python=" + environment_.python.executable, "--target=" + folder};
    arguments.insert(arguments.end(), request_.index_options.begin(), request_.index_options.end());
    arguments.insert(arguments.end(), {"--", pin.text()});
    return run_uv(tree_, machine_, std::move(arguments)).map([](const std::string&) {});
  }

  [[nodiscard]] Result<Assignment> keep(const std::string& staging, const Requirement& pin) const {
    constexpr std::string_view suffix = ".dist-info";
    const HostTree fresh;
    const std::span<const DirectoryEntry> entries = entries_in(fresh, staging);
    const auto info = std::ranges::find_if(entries, [&](const auto& one) { return one.name.ends_with(suffix); });
    if (info == entries.end() || tree_.stat(join_path(staging, library_in_package)).kind != FileKind::file) {
      return fail("the package for " + pin.text() + " has no " + std::string(library_in_package));
    }
    const std::string stem = info->name.substr(0, info->name.size() - suffix.size());
    const std::string folder = "runtimes/" + stem;
    Assignment assignment{.library = join_path(folder, library_in_package),
                          .release = pin.name + " " + std::string(after_last(stem, '-'))};
    // The hook may be using a copy that is there already.
    if (tree_.stat(state_.path_of(assignment)).kind == FileKind::file) return assignment;
    return move_folder(staging, join_path(state_.folder, folder)).map([&] { return assignment; });
  }

  const Tree& tree_;
  const Machine& machine_;
  const Environment& environment_;
  const AddRequest& request_;
  HookState state_;
  std::vector<std::optional<Requirement>> pins_;
  std::optional<Assignment> shared_;
};

}  // namespace

Result<HookState> add_runtimes(const Tree& tree, const Machine& machine, const Environment& environment,
                               const AddRequest& request) {
  const Result<std::string> folder = hook_folder(environment);
  if (!folder) return tl::unexpected(folder.error());
  if (!request.library.empty()) {
    if (const Result<void> sound = check_library(tree, request.library); !sound) return tl::unexpected(sound.error());
  }
  const FolderLock lock{std::string(parent_path(*folder))};
  Result<HookState> before = read_hook_state(tree, *folder);
  if (!before) return before;
  // A killed run may have left half of a runtime under its final name.
  if (const Result<void> swept = sweep(*before); !swept) return tl::unexpected(swept.error());
  Result<HookState> after = Addition(tree, machine, environment, request, *before).make();
  // Writing can fail after the new state is in place, and the runtimes that it names must then stay.
  if (!after && !before->assignments.empty()) {
    std::ignore = read_hook_state(tree, *folder).and_then(sweep);
  } else {
    std::ignore = sweep(after ? *after : *before);
  }
  return after;
}

Result<bool> remove_runtimes(const Tree& tree, const Environment& environment,
                             std::span<const TpuFramework> frameworks) {
  const Result<std::string> folder = hook_folder(environment);
  if (!folder) return tl::unexpected(folder.error());
  const FolderLock lock{std::string(parent_path(*folder))};
  if (frameworks.empty()) {
    const bool is_there = tree.stat(*folder).kind != FileKind::missing || tree.read(*folder + ".pth");
    return remove_hook(*folder).map([&] { return is_there; });
  }
  Result<HookState> state = read_hook_state(tree, *folder);
  if (!state) return tl::unexpected(state.error());
  const size_t count = std::erase_if(state->assignments, [&](const Assignment& one) {
    return std::ranges::count(frameworks, one.module, &TpuFramework::module) != 0;
  });
  if (count == 0) return false;
  const Result<void> written = state->assignments.empty() ? Result<void>() : write_hook(environment, *state);
  return written.and_then([&] { return sweep(*state); }).map([] { return true; });
}

}  // namespace kilter
