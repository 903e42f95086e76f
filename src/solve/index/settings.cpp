#include "solve/index/settings.h"

#include <algorithm>

#include "files/path.h"
#include "runtime/uv.h"
#include "support/text.h"
#include "support/words.h"

namespace kilter {
namespace {

/// In the order of pip's "Configuration" topic, where a later one wins.
std::vector<std::string> pip_files(const Tree& tree, const Machine& machine, const std::string& prefix) {
  const std::string named(machine.variable("PIP_CONFIG_FILE").value_or(""));
  if (named == "/dev/null") return {};
  std::vector<std::string> files;
  for (const std::string_view folder : split(machine.variable("XDG_CONFIG_DIRS").value_or("/etc/xdg"), ':')) {
    files.push_back(join_path(folder, "pip/pip.conf"));
  }
  files.emplace_back("/etc/pip.conf");
  const std::string named_path = join_path(machine.working_directory, named);
  const bool has_named = tree.stat(named_path).kind == FileKind::file;
  if (!has_named) {
    const std::string home(machine.variable("HOME").value_or(""));
    const std::string config = home + "/.config";
    files.push_back(home + "/.pip/pip.conf");
    files.push_back(join_path(machine.variable("XDG_CONFIG_HOME").value_or(config), "pip/pip.conf"));
  }
  files.push_back(join_path(prefix, "pip.conf"));
  if (has_named) files.push_back(named_path);
  return files;
}

/// By the rules of Python's configparser, where a line goes on with a value if it is indented further than its key.
void read_section(std::string_view text, std::string_view section, Variables& settings) {
  bool is_inside = false;
  std::string key;
  size_t key_indent = 0;
  for (const std::string& line : split_words(text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0), "\r\n")) {
    const std::string_view bare = trim(line);
    const size_t indent = line.find_first_not_of(" \t");
    if (bare.empty() || bare.starts_with('#') || bare.starts_with(';')) continue;
    if (!key.empty() && indent > key_indent) {
      settings[key].append(" ").append(bare);
    } else if (bare.starts_with('[')) {
      is_inside = before(bare.substr(1), ']') == section;
      key.clear();
    } else if (const size_t mark = bare.find_first_of("=:"); is_inside && mark != std::string_view::npos) {
      key = replace_all(to_lower(trim(bare.substr(0, mark), " \t-")), "_", "-");
      key_indent = indent;
      settings[key] = trim(bare.substr(mark + 1));
    }
  }
}

Variables pip_settings(const Tree& tree, const Machine& machine, const std::string& prefix) {
  Variables settings;
  for (const std::string_view section : {"global", "install"}) {
    for (const std::string& path : pip_files(tree, machine, prefix)) {
      read_section(tree.read(path).value_or(""), section, settings);
    }
  }
  for (const auto& [name, value] : machine.variables) {
    if (name.starts_with("PIP_") && !value.empty()) settings[replace_all(to_lower(name.substr(4)), "_", "-")] = value;
  }
  return settings;
}

bool uv_has_own_index(const Tree& tree, const Machine& machine, const std::string& python) {
  Machine bare = machine;
  std::erase_if(bare.variables,
                [](const auto& one) { return one.first.starts_with("UV_") && contains(one.first, "INDEX"); });
  bare.variables["UV_NO_CONFIG"] = "1";
  return configured_indexes(tree, machine, python) != configured_indexes(tree, bare, python);
}

bool is_true(std::string_view value) {
  const std::string lower = to_lower(value);
  return lower == "1" || lower == "true" || lower == "yes" || lower == "on";
}

void add_pip_indexes(const Tree& tree, const Machine& machine, Variables& pip, IndexOptions& options) {
  options.no_index |= is_true(pip["no-index"]);
  if (options.default_index.empty()) options.default_index = trim(pip["index-url"]);
  std::ranges::copy(split_words(pip["extra-index-url"]), std::back_inserter(options.extra_index_urls));
  // pip passes over a folder that is not there, and uv fails.
  std::ranges::copy_if(split_words(pip["find-links"]), std::back_inserter(options.find_links), [&](const auto& place) {
    return contains(place, "://") || tree.stat(join_path(machine.working_directory, place)).kind != FileKind::missing;
  });
}

}  // namespace

std::vector<std::string> configured_indexes(const Tree& tree, const Machine& machine, const std::string& python) {
  const Result<ChildResult> result =
      launch_uv(tree, machine, {"pip", "compile", "-", "--emit-index-url", "--no-header", "--python", python});
  std::vector<std::string> indexes;
  for (const std::string_view line : split(result ? std::string_view(result->output) : "", '\n')) {
    if (contains(line, "index-url ")) indexes.emplace_back(after_last(trim(line), ' '));
  }
  return indexes;
}

Variables uv_variables(const Tree& tree, const Machine& machine, const IndexOptions& options, const std::string& python,
                       const std::string& prefix) {
  Variables pip = pip_settings(tree, machine, prefix);
  IndexOptions all = options;
  add_pip_indexes(tree, machine, pip, all);
  const bool pip_adds = all.default_index != options.default_index || all.find_links != options.find_links ||
                        all.extra_index_urls != options.extra_index_urls || all.no_index != options.no_index;
  if (pip_adds && uv_has_own_index(tree, machine, python)) all = options;

  Variables variables = machine.variables;
  const auto set = [&](const char* name, const std::string& value) {
    if (!value.empty()) variables[name] = value;
  };
  // An option would replace the variable, and with it the user's other indexes.
  const auto prepend = [&](const char* name, std::vector<std::string> values, std::string_view separator) {
    if (const auto old = machine.variable(name); old && !old->empty()) values.emplace_back(*old);
    set(name, join(values, separator));
  };
  set("UV_DEFAULT_INDEX", all.default_index);
  prepend("UV_INDEX", all.indexes, " ");
  prepend("UV_EXTRA_INDEX_URL", all.extra_index_urls, " ");
  prepend("UV_FIND_LINKS", all.find_links, ",");
  set("UV_INDEX_STRATEGY", all.index_strategy);
  set("UV_EXCLUDE_NEWER", all.exclude_newer);
  set("UV_PRERELEASE", all.prerelease);
  set("UV_TORCH_BACKEND", all.torch_backend);
  if (all.offline) set("UV_OFFLINE", "1");
  if (all.no_index) set(no_index_variable, "1");
  if (variables.contains("UV_OFFLINE") && !is_true(variables["UV_OFFLINE"])) variables.erase("UV_OFFLINE");
  for (const auto& [ours, pips] :
       {std::pair{"SSL_CERT_FILE", "cert"}, {"ALL_PROXY", "proxy"}, {"UV_INSECURE_HOST", "trusted-host"}}) {
    if (!variables.contains(ours)) set(ours, pip[pips]);
  }
  return variables;
}

}  // namespace kilter
