#include "report/build_flags.h"

#include <fmt/format.h>

#include "report/json_document.h"
#include "support/text.h"

namespace kilter {
namespace {

using Words = std::vector<std::string>;

template <typename Quote>
std::string quoted(Words words, Quote quote) {
  for (std::string& word : words) word = quote(word);
  return join(words, " ");
}

std::string with_backslashes(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char character : text) {
    if (contains(special, {&character, 1})) escaped += '\\';
    escaped += character;
  }
  return escaped;
}

Words all_flags(const BuildFlags& flags) {
  Words words = flags.compile_flags();
  for (std::string& flag : flags.link_flags()) words.push_back(std::move(flag));
  return words;
}

std::string as_json(const BuildFlags& flags) {
  return json_document({{"framework", flags.framework},
                        {"version", text_or_null(flags.version)},
                        {"cflags", flags.compile_flags()},
                        {"libs", flags.link_flags()},
                        {"include_dirs", flags.include_folders},
                        {"definitions", flags.definitions},
                        {"cxx_standard", flags.standard == 0 ? Json() : Json(flags.standard)},
                        {"library_dirs", flags.library_folders},
                        {"libraries", flags.libraries}});
}

std::string as_cmake(const BuildFlags& flags) {
  const std::string target = "kilter::" + flags.framework;
  std::string text = fmt::format("add_library({} INTERFACE IMPORTED)\n", target);
  const auto call = [&](std::string_view command, Words values, std::string_view before = "",
                        std::string_view after = "") {
    if (values.empty()) return;
    const auto quote = [&](const std::string& value) {
      return fmt::format("\"{}{}{}\"", before, with_backslashes(value, "\\\"$;"), after);
    };
    text += fmt::format("target_{}({} INTERFACE {})\n", command, target, quoted(std::move(values), quote));
  };
  call("include_directories", flags.include_folders);
  call("compile_definitions", flags.definitions);
  if (flags.standard != 0) call("compile_features", {std::to_string(flags.standard)}, "cxx_std_");
  // CMake has a setting of its own for architectures, which these would fight with.
  Words options = flags.nvcc_options;
  std::erase_if(options, [](const std::string& option) { return option.starts_with("-gencode"); });
  call("compile_options", options, "$<$<COMPILE_LANGUAGE:CUDA>:", ">");
  call("link_directories", flags.library_folders);
  call("link_libraries", flags.libraries, "-l");
  return text;
}

std::string as_pkg_config(const BuildFlags& flags) {
  const auto quote = [](const std::string& word) { return with_backslashes(word, " \t\\\"'#${}"); };
  return fmt::format("Name: {0}\nDescription: Custom operators for {0}\nVersion: {1}\nCflags: {2}\nLibs: {3}\n",
                     flags.framework, flags.version.empty() ? "0" : quote(flags.version),
                     quoted(flags.compile_flags(), quote), quoted(flags.link_flags(), quote));
}

}  // namespace

Result<std::string> render_build_flags(const BuildFlags& flags, FlagsFormat format) {
  if (format == FlagsFormat::json) return as_json(flags);
  if (format == FlagsFormat::shell) return quoted(all_flags(flags), shell_quote) + '\n';
  for (const std::string& flag : all_flags(flags)) {
    if (flag.find_first_of("\n\r") != std::string::npos) return fail("that format cannot hold a line break: " + flag);
  }
  return format == FlagsFormat::cmake ? as_cmake(flags) : as_pkg_config(flags);
}

}  // namespace kilter
