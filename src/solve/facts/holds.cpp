#include "solve/facts/holds.h"

#include <algorithm>
#include <ranges>

#include "elf/symbols.h"
#include "environment/module_files.h"
#include "files/path.h"
#include "solve/change/change.h"
#include "solve/facts/build.h"
#include "support/text.h"

namespace kilter {
namespace {

using Kind = Need::Kind;

constexpr uint64_t small_library = uint64_t{32} << 20U;

bool has_module(Wheel& wheel, std::string_view dotted_name) {
  const std::string path = replace_all(dotted_name, ".", "/");
  return std::ranges::any_of(wheel.members(), [&](const ZipMember& one) {
    if (!one.path.starts_with(path)) return false;
    const std::string_view rest = std::string_view(one.path).substr(path.size());
    return rest.starts_with('/') || rest == ".py" || (rest.starts_with('.') && is_extension_name(base_name(one.path)));
  });
}

/// Releases differ in the version, the hash or the tag that ends a library's name.
const ZipMember* find_namesake(Wheel& wheel, std::string_view library) {
  const auto stem = [](std::string_view path) { return before(before(base_name(path), '.'), '-'); };
  const auto found = std::ranges::find_if(wheel.members(), [&](const ZipMember& one) {
    return stem(one.path) == stem(library) && is_binary_name(base_name(one.path));
  });
  return found != wheel.members().end() ? &*found : nullptr;
}

std::optional<ElfFile> read_library(Wheel& wheel, const ZipMember& member) {
  const auto file = ElfFile::parse(wheel.tree().map("/" + member.path).value_or(""));
  return file ? std::optional(*file) : std::nullopt;
}

/// The checker names the likeliest library, but a symbol may be in a smaller one beside it.
bool lacks_symbols(Wheel& wheel, const Need& need) {
  const ZipMember* main = find_namesake(wheel, need.within);
  if (main == nullptr) return false;
  std::vector<const ZipMember*> libraries{main};
  for (const ZipMember& one : wheel.members()) {
    const bool is_sibling = &one != main && parent_path(one.path) == parent_path(main->path);
    if (is_sibling && is_binary_name(base_name(one.path)) && one.compressed_size < small_library)
      libraries.push_back(&one);
  }
  std::vector<std::string> missing = need.symbols;
  return std::ranges::none_of(libraries, [&](const ZipMember* library) {
    const std::optional<ElfFile> file = read_library(wheel, *library);
    if (!file) return library == main;
    const SymbolTable symbols(*file);
    std::erase_if(missing, [&](const std::string& name) { return symbols.defines(name); });
    return missing.empty();
  });
}

bool requires_all(const ElfFile& file, std::span<const std::string> names) {
  const SymbolTable symbols(file);
  std::set<std::string_view> required;
  for (const uint32_t index : symbols.required()) required.insert(symbols.name(index));
  return std::ranges::all_of(names, [&](const std::string& name) { return required.contains(name); });
}

bool recall_whether(Wheel& wheel, const std::string& question, FunctionRef<bool()> answer) {
  return wheel.recall(question, [&] { return std::string(answer() ? "yes" : "no"); }) == "yes";
}

}  // namespace

std::optional<SpecifierSet> versions_needed(const Need& need) {
  if (need.kind == Kind::numpy_abi) return SpecifierSet::parse(need.what);
  const Result<Requirement> requirement = Requirement::parse(need.what);
  if (need.kind != Kind::version || !requirement || requirement->specifiers.empty()) return std::nullopt;
  return requirement->specifiers;
}

NeedTest::NeedTest(const Fault& fault, const Subject* shown_in)
    : fault_(fault), need_(fault.finding.need.value_or(Need{.kind = Kind::version})), shown_in_(shown_in) {}

bool NeedTest::is_light() const {
  return need_.kind == Kind::gpu_arch || need_.kind == Kind::driver || need_.kind == Kind::numpy_abi ||
         need_.kind == Kind::symbol_version;
}

bool NeedTest::is_the_same_in_all() const { return need_.kind != Kind::version; }

std::string NeedTest::asking_member() const {
  const Distribution* asker = shown_in_ != nullptr ? shown_in_->environment.find_distribution(need_.asker) : nullptr;
  if (asker == nullptr || !is_within(need_.asking_file, asker->site)) return {};
  return std::string(path_below(need_.asking_file, asker->site));
}

/// Asks the question again with this release's Python code in place of the one that is there.
NeedTest::Replay NeedTest::replay_with(Wheel& wheel) {
  const Result<Places> places = shown_in_ != nullptr ? Places::of(shown_in_->environment) : fail("");
  if (!places || !fault_.entry) return Replay::other_fault;
  const auto [paths, is_new] = paths_of_.try_emplace(wheel.release().name);
  if (is_new)
    paths->second = collapse(shown_in_->tree, *places, files_of(shown_in_->environment, *places, {paths->first}));
  OverlayTree tree(shown_in_->tree);
  for (const std::string& path : paths->second) tree.hide(path);
  tree.graft(places->site, wheel.tree(), "/");

  // Judging an accelerator would read the libraries.
  Machine machine = shown_in_->machine;
  machine.gpus.clear();
  machine.tpu.clear();
  const Result<Environment> environment = open_environment(tree, machine, shown_in_->environment.python.executable);
  if (!environment) return Replay::other_fault;
  Workers none(0);
  const Inquiry inquiry(tree, machine, *environment, none, Inquiry::Depth::python_only);
  const std::optional<Finding> error = Answerer(inquiry, false).answer_alone(*fault_.entry).error;
  if (!error) return Replay::works;
  const Need other = error->need.value_or(Need{.kind = Kind::version});
  const bool is_same = error->code == fault_.finding.code && other.asker == need_.asker &&
                       other.provider == need_.provider && (!is_the_same_in_all() || other.what == need_.what);
  return is_same && wheel.status() ? Replay::same_fault : Replay::other_fault;
}

bool NeedTest::lacks_name(Wheel& wheel, bool is_suspect) {
  const std::string path = replace_all(need_.within, ".", "/");
  if (has_module(wheel, need_.within + '.' + need_.what)) return false;
  if (!has_module(wheel, need_.within)) return true;
  const auto is_member = [&](const std::string& one) { return wheel.tree().stat('/' + one).kind == FileKind::file; };
  const std::string file = path + (is_member(path + "/__init__.py") ? "/__init__.py" : ".py");
  const std::string source = wheel.read(file);
  const auto has = [&](std::string_view text) { return contains(source, text); };
  const bool is_unmentioned = is_member(file) && !has(need_.what) && wheel.status();
  if (is_unmentioned && !has("import *") && !has("__getattr__") && !has("globals()") && !has("sys.modules"))
    return true;
  const Replay replay = replay_with(wheel);
  return replay == Replay::same_fault || (replay == Replay::other_fault && is_suspect && wheel.status());
}

bool NeedTest::is_lacking(Wheel& wheel, bool is_suspect) {
  if (const std::optional<SpecifierSet> needed = versions_needed(need_))
    return !needed->contains(wheel.release().version);
  switch (need_.kind) {
    case Kind::module: return !has_module(wheel, need_.what) && wheel.status();
    case Kind::library:
      return std::ranges::none_of(wheel.members(),
                                  [&](const auto& one) { return base_name(one.path) == base_name(need_.what); }) &&
             wheel.status();
    case Kind::symbol:
      return recall_whether(wheel, "lacks " + need_.within + ' ' + join(need_.symbols, " "),
                            [&] { return lacks_symbols(wheel, need_); });
    case Kind::name:
      if (fault_.finding.code == Code::missing_name) return lacks_name(wheel, is_suspect);
      break;
    default: break;
  }
  return replay_with(wheel) == Replay::same_fault;
}

bool NeedTest::asks_in_python(Wheel& wheel) {
  const std::string member = asking_member();
  const std::string source = member.empty() ? "" : wheel.read(member);
  const bool is_named = need_.kind == Kind::module || need_.kind == Kind::name;
  if (is_named && !source.empty() && !contains(source, after_last(need_.what, '.'))) return false;
  const Replay replay = replay_with(wheel);
  if (replay != Replay::other_fault || !is_named || source.empty()) return replay == Replay::same_fault;
  // It stops earlier, mostly for want of its own dependencies, but has the very line that fails.
  const auto steps = fault_.finding.chain | std::views::reverse;
  const auto step = std::ranges::find(steps, need_.asking_file, &Step::file);
  return step != steps.end() && contains(source, '\n' + std::string(trim(step->text)));
}

bool NeedTest::asks_in_library(Wheel& wheel) const {
  const ZipMember* library = find_namesake(wheel, need_.asking_file);
  if (library == nullptr || library->compressed_size > 4 * small_library) return false;
  const std::string question = "asks " + library->path + ' ' + need_.what + ' ' + join(need_.symbols, " ");
  return recall_whether(wheel, question, [&] {
    const std::optional<ElfFile> file = read_library(wheel, *library);
    if (!file) return false;
    if (fault_.finding.code == Code::executable_stack) return file->needs_executable_stack();
    if (need_.kind == Kind::symbol) return requires_all(*file, need_.symbols);
    // The names of needed libraries and versions are both among these.
    return contains(file->dynamic().strings, '\0' + need_.what + '\0');
  });
}

bool NeedTest::is_unfit(Wheel& wheel) const {
  const std::vector<Finding> errors = judge_gpu_build(wheel, "").value_or(std::vector<Finding>());
  return std::ranges::count(errors, fault_.finding.code, &Finding::code) != 0;
}

bool NeedTest::is_asking(Wheel& wheel) {
  if (need_.kind == Kind::gpu_arch || need_.kind == Kind::driver) return is_unfit(wheel);
  if (need_.kind == Kind::numpy_abi) return numpy_accepted(wheel, need_.asking_file) == need_.what;
  if (need_.kind == Kind::symbol_version && need_.asking_file.empty()) {
    return judge_glibc(wheel, "").value_or(std::nullopt).has_value();
  }
  return is_binary_name(base_name(need_.asking_file)) ? asks_in_library(wheel) : asks_in_python(wheel);
}

}  // namespace kilter
