#include "checks/import_failure.h"

#include <algorithm>
#include <ranges>

#include "checks/file_blame.h"
#include "checks/import_case.h"
#include "checks/load_failure.h"
#include "checks/ownership.h"
#include "checks/runtime_hook.h"
#include "environment/advice.h"
#include "files/path.h"
#include "support/text.h"

namespace kilter {
namespace {

using imports::Failure;
using imports::Observation;
using imports::Place;

/// From the user's line to the root, by way of the failure that it led to if that was met on another path.
std::vector<Place> path_to_root(const Failure& failure) {
  const std::vector<Place>& to_root = failure.root().stack;
  if (failure.stack.empty() || to_root.empty() || failure.stack.front() == to_root.front()) return to_root;
  std::vector<Place> path = failure.stack;
  const auto last_shared = std::ranges::find(to_root, path.back().source, &Place::source);
  path.insert(path.end(), last_shared != to_root.end() ? last_shared : to_root.end() - 1, to_root.end());
  return path;
}

Step step_at(const Inquiry& inquiry, const Entry& entry, const Place& place) {
  syntax::SourceLine line = syntax::line_at(inquiry.sources.text_of(*place.source), place.offset);
  if (!entry.notebook || place.source->path != entry.label)
    return {place.source->path, line.number, std::move(line.text)};
  const syntax::CellLine cell = entry.notebook->locate(line.number);
  return {entry.label + ":cell " + std::to_string(cell.cell), cell.line, std::move(line.text)};
}

std::string first_paragraph(std::string_view message) {
  constexpr size_t longest = 300;
  std::vector<std::string> lines;
  for (const std::string_view line : split(message, '\n')) {
    if (!trim(line).empty()) lines.emplace_back(trim(line));
  }
  const std::string text = join(lines, " ");
  return text.size() > longest ? text.substr(0, text.rfind(' ', longest)) + " ..." : text;
}

Finding diagnose_numpy_abi(const ImportCase& failed) {
  const Failure& root = failed.root;
  const Distribution* numpy = owner_of(failed.subject.environment, root.other_file);
  const bool is_too_new = root.name == "<2";
  const std::string built_for = is_too_new ? "NumPy 1" : "NumPy " + root.name.substr(2) + " or later";
  Finding finding = failed.begin(
      Code::numpy_abi,
      failed.asker_label() + " was built for " + built_for + ", and NumPy " + root.module + " is installed",
      Need::Kind::numpy_abi, numpy);
  finding.need->within.clear();
  finding.chain.push_back({root.file, 0, "uses the binary interface of " + built_for});
  if (is_too_new && failed.asker != nullptr) failed.advise_upgrade(finding, {}, *failed.asker);
  failed.advise_install(finding, finding.advice.empty() ? "" : "Go back to NumPy 1:", "numpy" + root.name);
  return finding;
}

Finding diagnose_gencode(const ImportCase& failed, std::string_view runtime_file) {
  const Distribution* runtime = owner_of(failed.subject.environment, runtime_file);
  const bool is_old = failed.root.kind == Failure::Kind::protobuf_gencode;
  Finding finding = failed.begin(Code::protobuf_gencode,
                                 failed.label(runtime_file) + " refuses the generated code in " + failed.asker_label(),
                                 Need::Kind::version, runtime);
  // The message says "gencode 6.31.1 runtime 5.29.6" when the runtime is too old.
  const std::string& message = failed.root.message;
  const size_t mark = message.rfind(": gencode ");
  const std::string_view generated =
      mark == std::string::npos ? "" : before(std::string_view(message).substr(mark + 10), ' ');
  const bool wants_newer =
      Version::parse(generated) && runtime != nullptr && Version::parse(generated) > Version::parse(runtime->version);
  finding.need->what = is_old ? "protobuf<3.21" : "protobuf";
  if (wants_newer) finding.need->what = "protobuf>=" + std::string(generated);
  if (!wants_newer && failed.asker != nullptr) failed.advise_upgrade(finding, {}, *failed.asker);
  if (is_old || wants_newer)
    failed.advise_install(finding,
                          finding.advice.empty() ? "" : "Go back to a protobuf that accepts it:", finding.need->what);
  return finding;
}

/// The distribution, other than the asker, that an observation tells the version of.
const Distribution* versioned_by(const ImportCase& failed, const Observation& seen) {
  const Environment& environment = failed.subject.environment;
  const Distribution* distribution = nullptr;
  if (seen.kind == Observation::Kind::module_version || seen.kind == Observation::Kind::missing_name) {
    distribution = owner_of(environment, seen.subject);
  } else if (seen.kind == Observation::Kind::distribution && !seen.value.empty()) {
    distribution = environment.find_distribution(seen.subject);
  }
  return distribution != failed.asker ? distribution : nullptr;
}

Finding diagnose_raise(const ImportCase& failed) {
  if (auto refusal = diagnose_hook_refusal(failed.subject, failed.asking_file, failed.root.message)) return *refusal;
  const std::vector<Observation>& observations = failed.root.observations;
  for (const Observation& seen : observations) {
    const Distribution* provider = versioned_by(failed, seen);
    if (provider == nullptr) continue;
    // torchvision and torchaudio compare their CUDA version with torch's.
    const bool is_of_build =
        contains(failed.root.message, "CUDA version") || contains(failed.root.message, "CUDA major");
    Finding finding =
        failed.begin(is_of_build ? Code::build_mismatch : Code::version_guard,
                     failed.asker_label() + " refuses to run with " + provider->label(), Need::Kind::version, provider);
    finding.need->what = provider->name;
    failed.advise_fit(finding, provider);
    return finding;
  }
  for (const Observation& seen : observations) {
    const bool is_absent = seen.kind == Observation::Kind::missing_module ||
                           (seen.kind == Observation::Kind::distribution && seen.value.empty());
    if (is_absent) return diagnose_missing_module(failed, seen.subject);
    if (seen.kind != Observation::Kind::file) continue;
    if (std::optional<Finding> damage = blame_file(failed.subject, seen.subject)) return std::move(*damage);
  }
  Finding finding{.code = Code::import_raises,
                  .title = failed.asker_label() + " raises " + std::string(before(failed.root.message, ':')) + " here"};
  add_packages(finding, {failed.asker});
  for (const Observation& seen : observations) {
    if (seen.kind == Observation::Kind::variable) {
      finding.evidence.push_back({"it depends on", "the variable " + seen.subject});
      finding.advice.push_back({{}, "unset " + shell_quote(seen.subject)});
    } else if (seen.kind == Observation::Kind::file || seen.kind == Observation::Kind::platform) {
      finding.evidence.push_back({"it depends on", std::string(trim(seen.subject + " " + seen.value))});
    }
  }
  if (finding.advice.empty()) failed.advise_fit(finding, nullptr);
  return finding;
}

Finding diagnose_unreadable_source(const ImportCase& failed) {
  const Failure& root = failed.root;
  const Distribution* owner = owner_of(failed.subject.environment, root.file);
  // A file that differs from what was installed has been blamed already.
  const bool is_unreadable = contains(root.message, "NUL") || contains(root.message, "null byte") ||
                             root.stack.empty() || root.stack.back().source->path != root.file;
  Finding finding{.code = is_unreadable ? Code::damaged_file : Code::import_raises,
                  .title = root.file + (is_unreadable ? " cannot be read" : " has a syntax error"),
                  .cause = root.file};
  add_packages(finding, {owner});
  if (owner == nullptr) {
    finding.advice.push_back({"Mend that file.", {}});
  } else if (is_unreadable) {
    finding.advice.push_back({{}, reinstall_command(failed.subject.environment, *owner)});
  } else {
    failed.advise_fit(finding, nullptr);
  }
  return finding;
}

Finding diagnose_newer_syntax(const ImportCase& failed) {
  Finding finding = failed.begin(
      Code::import_raises,
      failed.asker_label() + " needs Python " + failed.root.name + " or later, and this is " + failed.python_label(),
      Need::Kind::version, nullptr);
  finding.need->what = "python>=" + failed.root.name;
  if (failed.asker != nullptr)
    failed.advise_install(finding,
                          "Use a newer Python, or an older release:", failed.asker->name + "<" + failed.asker->version);
  if (failed.asker == nullptr) finding.advice.push_back({"Use a newer Python, or change that line.", {}});
  return finding;
}

Finding diagnose_crash(const ImportCase& failed) {
  const Failure& root = failed.root;
  Finding finding{
      .code = Code::import_order,
      .title = failed.label(root.file) + " crashes when it is imported after " + failed.label(root.other_file)};
  add_packages(finding, {owner_of(failed.subject.environment, root.file),
                         owner_of(failed.subject.environment, root.other_file)});
  finding.chain.push_back({root.file, 0, root.message});
  finding.advice.push_back({"Put `import " + root.module + "` before `import " + root.name + "`.", {}});
  return finding;
}

Finding diagnose_signature(const ImportCase& failed) {
  const Distribution* provider = owner_of(failed.subject.environment, failed.root.file);
  Finding finding = failed.begin(Code::import_raises,
                                 failed.asker_label() + " calls " + failed.root.name + "() in a way that " +
                                     failed.label(failed.root.file) + " does not accept",
                                 Need::Kind::name, provider);
  failed.advise_fit(finding, provider);
  return finding;
}

Finding diagnose_cycle(const ImportCase& failed) {
  const Failure& root = failed.root;
  const Distribution* provider = owner_of(failed.subject.environment, root.file);
  Finding finding = failed.begin(Code::missing_name,
                                 failed.asker_label() + " imports " + root.name + " from " + root.module +
                                     " before a circular import has defined it",
                                 Need::Kind::name, provider);
  // Installing the same release again would not change the order.
  failed.advise_fit(finding, provider != failed.asker ? provider : nullptr);
  return finding;
}

bool is_gencode_check(const Failure& root) {
  return root.kind == Failure::Kind::raised && !root.stack.empty() &&
         root.stack.back().source->path.ends_with("/google/protobuf/runtime_version.py");
}

/// The file whose code or binary asks for what is not there.
std::string asking_file(const Failure& root) {
  if (root.kind == Failure::Kind::numpy_abi) return root.file;
  if (root.kind == Failure::Kind::missing_module && !root.other_file.empty()) return root.other_file;
  const bool is_gencode = root.kind == Failure::Kind::protobuf_gencode || is_gencode_check(root);
  for (const Place& place : std::views::reverse(root.stack)) {
    const std::string& path = place.source->path;
    if (path != "<string>" && (!is_gencode || !contains(path, "/google/protobuf/"))) return path;
  }
  return {};
}

Finding diagnose_symptom(const ImportCase& failed) {
  const Failure& root = failed.root;
  switch (root.kind) {
    case Failure::Kind::missing_module: return diagnose_missing_module(failed, root.name);
    case Failure::Kind::missing_name: return diagnose_missing_name(failed, root.module, root.file, root.name);
    case Failure::Kind::cycle: return diagnose_cycle(failed);
    case Failure::Kind::load: return diagnose_load_failure(failed.subject, *root.load);
    case Failure::Kind::numpy_abi: return diagnose_numpy_abi(failed);
    case Failure::Kind::protobuf_gencode: return diagnose_gencode(failed, root.file);
    case Failure::Kind::unreadable_source: return diagnose_unreadable_source(failed);
    case Failure::Kind::newer_syntax: return diagnose_newer_syntax(failed);
    case Failure::Kind::signature: return diagnose_signature(failed);
    case Failure::Kind::crash: return diagnose_crash(failed);
    case Failure::Kind::raised: break;
  }
  return is_gencode_check(root) ? diagnose_gencode(failed, root.stack.back().source->path) : diagnose_raise(failed);
}

/// The whole environment's check asks about each console script by its line of import, which the user never wrote.
void name_console_script(const Environment& environment, const Entry& entry, Finding& finding) {
  if (entry.label != "-c" || !entry.code.starts_with("from ")) return;
  for (const auto& owner : environment.distributions) {
    for (const EntryPoint& script : owner->entry_points()) {
      const std::string line = "from " + script.module + " import " + std::string(before(script.attribute, '.'));
      if (script.group != "console_scripts" || line != entry.code) continue;
      finding.evidence.push_back({"it stops", "the command " + script.name + " of " + owner->label()});
      // Whatever an index has under that name is a stranger's package.
      if (finding.code == Code::missing_module && finding.chain.size() == 1) {
        finding.title = owner->label() + " does not contain " + script.module + ", which its command needs";
        finding.advice = {{"If you use that command, try another release of " + owner->name + "."}};
      }
      return;
    }
  }
}

Finding diagnose_root(const ImportCase& failed) {
  if (failed.root.kind != Failure::Kind::load) {
    for (const std::string& path : {failed.root.file, failed.asking_file}) {
      if (!path.starts_with('/')) continue;
      if (std::optional<Finding> damage = blame_file(failed.subject, path)) return std::move(*damage);
    }
  }
  return diagnose_symptom(failed);
}

}  // namespace

Finding diagnose_import_failure(const Inquiry& inquiry, const Entry& entry, const Failure& failure) {
  const Environment& environment = inquiry.subject.environment;
  ImportCase failed{inquiry.subject, failure.root(), asking_file(failure.root())};
  if (!failed.is_standard(failed.asking_file)) failed.asker = owner_of(environment, failed.asking_file);
  Finding finding = diagnose_root(failed);

  std::vector<Step> chain;
  const Distribution* importer = nullptr;
  for (const Place& place : path_to_root(failure)) {
    Step step = step_at(inquiry, entry, place);
    if (importer == nullptr && !failed.is_standard(step.file)) importer = owner_of(environment, step.file);
    if (chain.empty() || chain.back().file != step.file || chain.back().line != step.line)
      chain.push_back(std::move(step));
  }
  finding.chain.insert(finding.chain.begin(), chain.begin(), chain.end());
  add_packages(finding, {failed.asker, importer});
  name_console_script(environment, entry, finding);
  // The exception that the user would see may be far from the root, and is how they recognise the finding.
  const bool says_more = failure.cause != nullptr || !failure.is_native();
  if (says_more && failure.message.find(':') != std::string::npos)
    finding.evidence.push_back({"Python says", first_paragraph(failure.message)});
  return finding;
}

}  // namespace kilter
