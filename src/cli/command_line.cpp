#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <map>

#include "cli/command.h"
#include "support/distance.h"
#include "support/text.h"

namespace kilter {
namespace {

CLI::Option* declare(CLI::App& parser, const Option& option) {
  const std::string names(option.names);
  const std::string help(option.help);
  if (!names.starts_with('-')) {
    return parser.add_option(names)->description(help)->expected(0, -1)->allow_extra_args()->take_all();
  }
  if (option.value_name.empty()) return parser.add_flag(names)->description(help)->disable_flag_override();
  return parser.add_option(names)->description(help)->type_name(std::string(option.value_name))->take_all();
}

using Declared = std::map<const CLI::Option*, const Option*>;

Result<void> deliver_values(const CLI::App& parser, const Declared& declared) {
  const std::vector<CLI::Option*>& uses = parser.parse_order();
  std::map<const CLI::Option*, size_t> delivered;
  for (const CLI::Option* use : uses) {
    const size_t index = delivered[use]++;
    // CLI11 reads a positional argument in square brackets as a list.
    if (index == 0 && std::cmp_not_equal(std::ranges::count(uses, use), use->count())) {
      return fail(use->get_name() + " cannot be in square brackets; put ./ before a path");
    }
    if (const Result<void> taken = declared.at(use)->take(use->results()[index]); !taken) {
      return fail(use->get_name() + ": " + taken.error().message);
    }
  }
  return {};
}

/// Gives the arguments that are left for CLI11, which would read one in square brackets as a list.
std::span<char* const> hand_over_rest(std::span<char* const> arguments, std::span<const Command> commands) {
  if (arguments.size() < 2) return arguments;
  const auto command = std::ranges::find(commands, std::string_view(arguments[1]), &Command::name);
  const auto dashes = std::ranges::find_if(arguments, [](std::string_view word) { return word == "--"; });
  if (command == commands.end() || command->after_dashes == nullptr || dashes == arguments.end()) return arguments;
  command->after_dashes->assign(dashes + 1, arguments.end());
  return {arguments.begin(), dashes};
}

/// Empty if none is near enough to be what was meant.
std::string_view nearest_name(std::string_view word, const std::vector<std::string_view>& names) {
  constexpr size_t most_mistakes = 2;
  const auto distance = [&](std::string_view name) {
    return name.starts_with(word) && trim(word, "-").size() > most_mistakes ? 1 : edit_distance(word, name);
  };
  const auto nearest = std::ranges::min_element(names, {}, distance);
  const bool is_near = nearest != names.end() && distance(*nearest) <= std::min(most_mistakes, word.size() / 2);
  return is_near ? *nearest : "";
}

/// For the first word that was not understood.
std::string describe_stray_word(const CLI::App& program, std::span<const Command> commands) {
  const std::string word = program.remaining(/*recurse=*/true).at(0);
  const std::string name = program.get_subcommands().empty() ? "" : program.get_subcommands().front()->get_name();
  std::vector<std::string_view> names{"--help"};
  if (name.empty()) names.emplace_back("--version");
  for (const Command& command : commands) {
    if (name.empty()) names.push_back(command.name);
    if (command.name != name) continue;
    for (const Option& option : command.options) names.push_back(after_last(option.names, ','));
  }
  const std::string where = name.empty() ? "kilter" : "kilter " + name;
  std::string meant(nearest_name(before(word, '='), names));
  if (meant == before(word, '=')) return word + " must follow the command, as in `" + where + " " + word + "`";
  if (name.empty() && (word.ends_with(".py") || word.ends_with(".ipynb"))) meant = "check " + shell_quote(word);
  return "`" + where + "` does not take '" + word + "'; " +
         (meant.empty() ? "see `" + where + " --help`" : "did you mean `" + where + " " + meant + "`?");
}

}  // namespace

Result<Outcome> run_command_line(std::span<char* const> arguments, std::span<const Command> commands, Host& host) {
  CLI::App program(std::string(program_summary), "kilter");
  program.require_subcommand(0, 1);
  program.set_help_flag("-h,--help", "Print this help");
  program.set_version_flag("-V,--version", "kilter " KILTER_VERSION, "Print the version");
  program.footer(std::string(program_examples));
  program.get_formatter()->label("SUBCOMMAND", "COMMAND");

  Declared declared;
  for (const Command& command : commands) {
    CLI::App* parser = program.add_subcommand(std::string(command.name), std::string(command.summary));
    parser->group("Commands")->footer(std::string(command.examples));
    // CLI11 compares each new option with every other, so only a command that may be meant gets any.
    if (std::ranges::none_of(arguments, [&](std::string_view word) { return word == command.name; })) continue;
    for (const Option& option : command.options) declared[declare(*parser, option)] = &option;
  }

  arguments = hand_over_rest(arguments, commands);
  try {
    program.parse(static_cast<int>(arguments.size()), arguments.data());
  } catch (const CLI::CallForHelp&) {
    return Outcome{std::string(trim(program.help())) + '\n'};
  } catch (const CLI::CallForVersion& version) {
    return Outcome{std::string(version.what()) + '\n'};
  } catch (const CLI::ExtrasError&) {
    return fail(describe_stray_word(program, commands));
  } catch (const CLI::ParseError& error) {
    const std::string_view message = error.what();
    // CLI11 says "--gpu: 1 required NAME missing".
    if (message.ends_with(" missing")) return fail(std::string(before(message, ':')) + ": the value is missing");
    return fail(std::string(message) + "; see `kilter --help`");
  }

  if (program.get_subcommands().empty()) return fail("no command given; try `kilter check` or `kilter --help`");
  const CLI::App& parser = *program.get_subcommands().front();
  const Command& command = *std::ranges::find(commands, parser.get_name(), &Command::name);
  return deliver_values(parser, declared).and_then([&] { return command.run(host); });
}

}  // namespace kilter
