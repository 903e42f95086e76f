#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "elf/symbols.h"
#include "machine/description.h"
#include "machine/devices.h"
#include "machine/hardware.h"
#include "support/json.h"
#include "support/text.h"

namespace kilter {
namespace {

using Json = nlohmann::ordered_json;

/// Rises with every new field, since a reader refuses fields that it does not know: they are mostly misspellings.
constexpr int format_version = 1;

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

/// The newest version of a series, such as "GLIBCXX_", in the system's libstdc++.
std::string newest_in_libstdcxx(const Tree& tree, const Machine& machine, std::string_view series) {
  const Machine plain{.architecture = machine.architecture};
  const auto file = ElfFile::parse(tree.map(find_system_library(tree, plain, "libstdc++.so.6")).value_or(""));
  if (!file) return {};
  const SymbolTable symbols(*file);
  std::string_view newest;
  for (const SymbolVersion& version : symbols.defined_versions()) {
    const std::string_view number = slice(version.name, series.size());
    if (version.name.starts_with(series) && is_dotted(number) && std::is_gt(compare_dotted(number, newest))) {
      newest = number;
    }
  }
  return std::string(newest);
}

template <std::string Machine::* Field>
Result<void> set_version(Machine& machine, std::string_view text) {
  if (!is_dotted(text)) return fail("'" + std::string(text) + "' is not a version");
  machine.*Field = text;
  return {};
}

Result<void> set_architecture(Machine& machine, std::string_view text) {
  if (text != "x86_64" && text != "aarch64") return fail("'" + std::string(text) + "' is neither x86_64 nor aarch64");
  machine.architecture = text;
  return {};
}

/// A saved file may name a system that the table lacks, and then has its versions too.
Result<void> set_named_system(Machine& machine, std::string_view text) {
  if (!set_system(machine, text)) machine.os = text;
  return {};
}

struct TextField {
  const char* name;
  Result<void> (*set)(Machine&, std::string_view);
};

/// In the order in which they apply: a version overrides what the system's name implies.
constexpr std::array text_fields{
    TextField{"architecture", set_architecture},
    TextField{"os", set_named_system},
    TextField{"glibc", set_glibc},
    TextField{"glibcxx", set_version<&Machine::glibcxx_version>},
    TextField{"cxxabi", set_version<&Machine::cxxabi_version>},
    TextField{"cpu", set_cpu},
    TextField{"driver", set_driver},
    TextField{"compat_driver", set_version<&Machine::compat_driver_version>},
    TextField{"tpu", set_tpu},
};

Result<Gpu> read_gpu(const Json& entry) {
  if (entry.is_string()) return parse_gpu(entry.get<std::string>());
  const Json& name = member(entry, "name");
  const Json& capability = member(entry, "capability");
  const auto is_text = [](const Json& value) { return value.is_null() || value.is_string(); };
  if (!entry.is_object() || entry.size() != entry.count("name") + entry.count("capability") || !is_text(name) ||
      !is_text(capability)) {
    return fail(R"(each must be a name, or like {"name": "H100", "capability": "sm_90"})");
  }
  Gpu gpu{name.is_null() ? "" : name.get<std::string>(), 0};
  if (capability.is_null()) return Gpu{gpu.name, parse_gpu(gpu.name).value_or(gpu).capability};
  return parse_gpu(capability.get<std::string>()).map([&](const Gpu& chip) { return Gpu{gpu.name, chip.capability}; });
}

Result<void> check_form(const Json& document) {
  const Json& version = member(document, "kilter_target");
  if (!version.is_number_unsigned() || version == 0) {
    return fail(
        "it is not a target file: \"kilter_target\" must be the format's number. `kilter info --save` writes one");
  }
  if (version > format_version) {
    return fail("it has format " + version.dump() + ", and this kilter reads up to " + std::to_string(format_version) +
                "; upgrade kilter");
  }
  for (const auto& item : document.items()) {
    const std::string& key = item.key();
    const bool is_text = std::ranges::any_of(text_fields, [&](const TextField& field) { return key == field.name; });
    if (!is_text && key != "kilter_target" && key != "gpus") return fail("a target has no field \"" + key + "\"");
    // As a number, 2.30 could not be told from 2.3.
    if (is_text && !item.value().is_string() && !item.value().is_null()) {
      return fail("\"" + key + "\" must be text in quotes, or null");
    }
  }
  const Json& gpus = member(document, "gpus");
  if (!gpus.is_null() && !gpus.is_array()) return fail("\"gpus\" must be a list");
  return {};
}

Result<Json> parse_document(std::string_view text) {
  constexpr ptrdiff_t most_brackets = 1000;  // copying a value recurses as deeply as it nests
  if (std::ranges::count(text, '[') + std::ranges::count(text, '{') > most_brackets)
    return fail("it is not a target file");
  try {
    return Json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    return fail("it is not JSON in UTF-8: " + std::string(trim(message.substr(message.find(']') + 1))));
  }
}

}  // namespace

std::string write_target(const Tree& tree, const Machine& machine) {
  Json gpus = Json::array();
  for (const Gpu& gpu : machine.gpus) {
    gpus.push_back({{"name", text_or_null(gpu.name)},
                    {"capability", gpu.capability != 0 ? Json(sm_name(gpu.capability)) : Json()}});
  }
  const auto newest = [&](const std::string& described, std::string_view series) {
    return text_or_null(machine.described.system ? described : newest_in_libstdcxx(tree, machine, series));
  };
  const Json document = {{"kilter_target", format_version},
                         {"architecture", machine.architecture},
                         {"os", text_or_null(machine.os)},
                         {"glibc", text_or_null(machine.glibc_version)},
                         {"glibcxx", newest(machine.glibcxx_version, "GLIBCXX_")},
                         {"cxxabi", newest(machine.cxxabi_version, "CXXABI_")},
                         {"cpu", text_or_null(cpu_name(machine))},
                         {"gpus", gpus},
                         {"driver", text_or_null(machine.driver_version)},
                         {"compat_driver", text_or_null(machine.compat_driver_version)},
                         {"tpu", text_or_null(machine.tpu)}};
  return document.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + '\n';
}

Result<Machine> read_target(std::string_view text, const Machine& machine) {
  const Result<Json> document = parse_document(text);
  if (const Result<void> sound = document.and_then(check_form); !sound) return tl::unexpected(sound.error());
  const auto blame = [](const char* field, const Error& error) {
    return fail("\"" + (field + ("\": " + error.message)));
  };

  Machine target{.variables = machine.variables,
                 .working_directory = machine.working_directory,
                 .architecture = machine.architecture,
                 .described = {.gpu = true, .system = true, .cpu = true, .tpu = true}};
  for (const TextField& field : text_fields) {
    const Json& value = member(*document, field.name);
    if (value.is_null()) continue;
    if (const Result<void> set = field.set(target, value.get<std::string>()); !set)
      return blame(field.name, set.error());
  }
  if (!target.os.empty() && target.glibc_version.empty()) return blame("os", parse_system(target.os).error());
  for (const Json& entry : member(*document, "gpus")) {
    const Result<Gpu> gpu = read_gpu(entry);
    if (!gpu) return blame("gpus", gpu.error());
    target.gpus.push_back(*gpu);
  }
  // Only a list that is there and empty says that a machine with a driver has no GPU.
  if (member(*document, "gpus").is_null() && !target.driver_version.empty()) target.gpus.emplace_back();
  return target;
}

}  // namespace kilter
