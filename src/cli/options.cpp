#include "cli/options.h"

#include <algorithm>

#include "cli/host.h"
#include "environment/module_files.h"
#include "files/path.h"
#include "packaging/requirements_file.h"
#include "support/text.h"

namespace kilter {
namespace {

Result<Format> parse_format(const std::string& name) {
  if (name == "text") return Format::text;
  if (name == "json") return Format::json;
  if (name == "markdown") return Format::markdown;
  if (name == "github") return Format::github;
  return fail("'" + name + "' is not text, json, markdown or github");
}

/// Many of these are valid Python that imports nothing, and would pass.
Result<void> refuse_slip(Question::Kind kind, const std::string& text) {
  const auto is_any = [](std::string_view word, std::initializer_list<std::string_view> words) {
    return std::ranges::count(words, word) != 0;
  };
  if (kind == Question::Kind::code && is_any(text, {"import", "from"})) return fail("put the code in quotes");
  if (kind == Question::Kind::code && is_dotted_name(text) && !is_any(text, {"pass", "None", "True", "False"})) {
    return fail("'" + text + "' is only a name; did you mean -c 'import " + text + "'?");
  }
  if (kind != Question::Kind::path || !contains(text, ".")) return {};
  const std::string_view suffix = after_last(text, '.');
  if (is_any(suffix, {"txt", "in"})) {
    return fail(text + " is not a script or notebook; for requirements, use `kilter check -r " + shell_quote(text) +
                "`");
  }
  if (is_any(suffix, {"toml", "lock", "yml", "yaml", "json", "cfg", "sh", "whl"})) {
    return fail(text + " is not a script or notebook; name Python code, or nothing for the whole environment");
  }
  return {};
}

template <typename T>
Option switch_option(std::string_view names, std::string_view help, T& variable, T value) {
  return {names, "", help, [&variable, value](const std::string&) -> Result<void> {
            variable = value;
            return {};
          }};
}

}  // namespace

Option flag_option(std::string_view names, std::string_view help, bool& is_set) {
  return switch_option(names, help, is_set, true);
}

Option value_option(std::string_view names, std::string_view value_name, std::string_view help, std::string& value) {
  return {names, value_name, help, [&value](const std::string& given) -> Result<void> {
            // An unset shell variable must not quietly select the default.
            if (given.empty()) return fail("the value is empty");
            value = given;
            return {};
          }};
}

Option list_option(std::string_view names, std::string_view value_name, std::string_view help,
                   std::vector<std::string>& values) {
  return {names, value_name, help, [&values](const std::string& given) -> Result<void> {
            values.push_back(given);
            return {};
          }};
}

std::function<Result<void>(const std::string&)> take_question(std::vector<Question>& questions, Question::Kind kind) {
  return [&questions, kind](const std::string& text) -> Result<void> {
    if (text.empty() && kind != Question::Kind::code) return fail("the value is empty");
    return refuse_slip(kind, text).map([&] { questions.push_back({kind, text}); });
  };
}

void QuestionOptions::add_to(Command& command) {
  const auto take_requirement = [this](const std::string& text) {
    return Requirement::parse(text).map([this](const Requirement& parsed) { request.required.push_back(parsed); });
  };
  std::vector<Question>& questions = request.questions;
  command.options.insert(
      command.options.begin(),
      {{"PATH", "", "A script, a notebook, a folder of them, or a built library",
        take_question(questions, Question::Kind::path)},
       {"-c", "CODE", "Check this code, as `python -c` runs it", take_question(questions, Question::Kind::code)},
       {"-m", "MODULE", "Check this module, as `python -m` runs it", take_question(questions, Question::Kind::module)},
       {"--require", "REQ", "Fail unless this requirement holds", take_requirement},
       list_option("-r", "FILE", "Fail unless the requirements in this file hold", requirement_files)});
}

Result<void> QuestionOptions::read_files(Host& host) {
  const auto read = [&](std::string_view path) {
    return host.tree().read(join_path(host.machine().working_directory, path));
  };
  for (const std::string& path : requirement_files) {
    const Result<RequirementsFile> listed = read_requirements_file(path, read);
    if (!listed) return tl::unexpected(listed.error());
    request.required.insert(request.required.end(), listed->requirements.begin(), listed->requirements.end());
  }
  return {};
}

void EnvironmentOptions::add_to(Command& command) {
  command.options.push_back(value_option("-p,--python", "PATH", "Use this interpreter or environment", python));
}

void MachineOptions::add_to(Command& command) {
  command.options.insert(
      command.options.end(),
      {list_option("--gpu", "NAME", "Suppose this GPU: H100, 'RTX 4090', sm_90 or none", description.gpus),
       value_option("--driver", "VERSION", "Suppose this NVIDIA driver, such as 550.54.14", description.driver),
       value_option("--tpu", "NAME", "Suppose this TPU, such as v5e", description.tpu),
       value_option("--os", "NAME", "Suppose this system, such as debian:11", description.os),
       value_option("--glibc", "VERSION", "Suppose this glibc, such as 2.28", description.glibc),
       value_option("--cpu", "LEVEL", "Suppose this CPU, such as x86-64-v2", description.cpu),
       value_option("--target", "FILE", "Suppose the machine in this file from `kilter info`", description.target)});
}

Result<void> MachineOptions::apply(Host& host) const {
  return apply_description(host.tree(), host.machine(), description).map([&](Machine machine) {
    host.suppose(std::move(machine));
  });
}

void FormatOptions::add_to(Command& command) {
  const auto take_format = [this](const std::string& name) {
    return parse_format(name).map([this](Format parsed) { format = parsed; });
  };
  command.options.push_back({"--format", "FORMAT", "text, json, markdown for a bug report, or github", take_format});
  command.options.push_back(switch_option("--json", "The same as --format json", format, Format::json));
  command.options.push_back(flag_option("-v,--verbose", "Fold no chain or list", verbose));
}

void PolicyOptions::add_to(Command& command) {
  command.options.push_back(
      switch_option("--strict", "Also fail on warnings and undecided verdicts", strictness, Strictness::strict));
  add_ignore_to(command);
}

void PolicyOptions::add_ignore_to(Command& command) {
  const auto take_rule = [this](const std::string& text) {
    return parse_ignore_rule(text).map([this](const IgnoreRule& rule) { ignored.push_back(rule); });
  };
  command.options.push_back({"--ignore", "CODE[:PACKAGE]", "Silence these findings", take_rule});
}

Result<void> PolicyOptions::read_project_settings(Host& host) {
  return project_ignore_rules(host.tree(), host.machine().working_directory).map([this](const auto& rules) {
    ignored.insert(ignored.end(), rules.begin(), rules.end());
  });
}

ExitStatus PolicyOptions::judge(Report& report) const {
  silence(report, ignored);
  return passes(report, strictness) ? ExitStatus::success : ExitStatus::problems_found;
}

}  // namespace kilter
