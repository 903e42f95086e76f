#include "machine/hardware.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>

#include "support/distance.h"
#include "support/embedded.h"
#include "support/text.h"

namespace kilter {
namespace {

using Words = std::vector<std::string>;

bool is_digit(char character) { return character >= '0' && character <= '9'; }

std::string quoted(std::string_view text) { return "'" + std::string(text) + "'"; }

/// Lower-case runs of letters or of digits, so that "RTX3080Ti" and "rtx-3080 ti" are the same.
Words words_of(std::string_view text) {
  Words words;
  char previous = ' ';
  for (const char character : to_lower(text)) {
    if (std::isalnum(static_cast<unsigned char>(character)) == 0) {
      previous = ' ';
      continue;
    }
    if (previous == ' ' || is_digit(previous) != is_digit(character)) words.emplace_back();
    words.back() += previous = character;
  }
  return words;
}

bool starts_with_words(const Words& words, const Words& start) {
  return start.size() <= words.size() && std::equal(start.begin(), start.end(), words.begin());
}

/// Such as "H100, H200, H800".
std::string nearest_names(const Words& wanted, Words names) {
  constexpr size_t longest_compared = 64;
  constexpr size_t shown = 4;
  const std::string key = join(wanted, "").substr(0, longest_compared);
  std::ranges::stable_sort(names, {}, [&](const std::string& name) {
    const std::string other = join(words_of(name), "");
    return std::pair(!contains(other, key), edit_distance(key, other));
  });
  names.resize(std::min(names.size(), shown));
  return join(names, ", ");
}

std::optional<int> parse_capability(const Words& words, std::string_view text) {
  std::string digits;
  const bool has_prefix = words.size() >= 2 && (words[0] == "sm" || words[0] == "compute");
  if (has_prefix && (words.size() == 2 || (words.size() == 3 && (words[2] == "a" || words[2] == "f")))) {
    digits = words[1];
  } else if (is_dotted(text) && words.size() == 2 && words[1].size() == 1) {
    digits = words[0] + words[1];
  }
  const long long number = parse_integer(digits).value_or(0);
  return number >= 20 && number < 300 ? std::optional(static_cast<int>(number)) : std::nullopt;
}

/// The longest model that `words` start with. What follows it, such as "SXM4 80GB", does not change the chip.
std::optional<Gpu> find_model(const Words& words) {
  std::optional<Gpu> best;
  size_t longest = 0;
  for (const auto& row : table_rows(embedded_file("hardware/gpus.tsv"))) {
    for (const std::string_view model : split(row.at(1), ',')) {
      const Words key = words_of(model);
      if (key.size() <= longest || !starts_with_words(words, key)) continue;
      longest = key.size();
      best = Gpu{std::string(trim(model)), static_cast<int>(parse_integer(row.at(0)).value_or(0))};
    }
  }
  return best;
}

constexpr std::array<std::pair<std::string_view, int>, 21> feature_levels{{
    {"sse3", 2},  {"ssse3", 2},   {"sse41", 2},    {"sse42", 2},    {"popcnt", 2},   {"x86v2", 2},    {"avx", 3},
    {"avx2", 3},  {"fma", 3},     {"fma3", 3},     {"f16c", 3},     {"bmi", 3},      {"bmi2", 3},     {"x86v3", 3},
    {"x86v4", 4}, {"avx512f", 4}, {"avx512bw", 4}, {"avx512cd", 4}, {"avx512dq", 4}, {"avx512vl", 4}, {"avx512skx", 4},
}};

}  // namespace

bool is_dotted(std::string_view text) {
  return std::ranges::all_of(split(text, '.'), [](std::string_view part) {
    return !part.empty() && part.size() < 10 && std::ranges::all_of(part, is_digit);
  });
}

std::strong_ordering compare_dotted(std::string_view left, std::string_view right) {
  const auto take = [](std::string_view& text) {
    const std::string_view part = before(text, '.');
    text.remove_prefix(std::min(text.size(), part.size() + 1));
    return parse_integer(part).value_or(0);
  };
  while (!left.empty() || !right.empty()) {
    if (const auto order = take(left) <=> take(right); std::is_neq(order)) return order;
  }
  return std::strong_ordering::equal;
}

Result<Gpu> parse_gpu(std::string_view text) {
  Words words = words_of(text);
  if (const auto capability = parse_capability(words, trim(text))) return Gpu{{}, *capability};
  std::erase_if(words, [](const std::string& word) {
    return word == "nvidia" || word == "geforce" || word == "tesla" || word == "grid";
  });
  if (auto gpu = find_model(words)) return *gpu;
  // People leave out the series, as in "4090". "RTX 6000" stays unknown, since four generations have one.
  for (const char* series : {"rtx", "gtx", "quadro", "jetson"}) {
    if (words.empty() || words.front() == "rtx") break;
    Words longer = words;
    longer.insert(longer.begin(), series);
    if (auto gpu = find_model(longer)) return *gpu;
  }
  Words models;
  for (const auto& row : table_rows(embedded_file("hardware/gpus.tsv"))) {
    for (const std::string_view model : split(row.at(1), ',')) models.emplace_back(trim(model));
  }
  return fail(quoted(text) + " is not a GPU that kilter knows; the nearest are " + nearest_names(words, models) +
              ". Any NVIDIA GPU can be given by its compute capability, such as sm_90");
}

std::string sm_name(int capability) { return "sm_" + std::to_string(capability); }

std::string gpu_label(const Gpu& gpu) {
  if (gpu.capability == 0) return gpu.name.empty() ? "an unknown GPU" : gpu.name;
  return gpu.name.empty() ? sm_name(gpu.capability) : gpu.name + " (" + sm_name(gpu.capability) + ")";
}

std::span<const CudaRelease> cuda_releases() {
  static const std::vector<CudaRelease> releases = [] {
    std::vector<CudaRelease> rows;
    const auto number = [](std::string_view text) { return static_cast<int>(parse_integer(text).value_or(0)); };
    for (const auto& row : table_rows(embedded_file("hardware/cuda.tsv"))) {
      rows.push_back(
          {row.at(0), number(before(row.at(0), '.')), row.at(1), row.at(2), number(replace_all(row.at(3), ".", ""))});
    }
    return rows;
  }();
  return releases;
}

const CudaRelease* find_cuda_release(std::string_view version) {
  const CudaRelease* found = nullptr;
  for (const CudaRelease& release : cuda_releases()) {
    if (std::is_lteq(compare_dotted(release.version, version))) found = &release;
  }
  return found != nullptr && before(found->version, '.') == before(version, '.') ? found : nullptr;
}

const CudaRelease* cuda_of_driver(std::string_view driver) {
  const CudaRelease* found = nullptr;
  for (const CudaRelease& release : cuda_releases()) {
    // Every driver of a branch supports the same release.
    if (std::is_lteq(compare_dotted(before(release.paired_driver, '.'), driver))) found = &release;
  }
  return found;
}

Result<std::string> parse_tpu(std::string_view text) {
  Words words = words_of(text);
  if (!words.empty() && words.front() == "tpu") words.erase(words.begin());
  if (!words.empty() && words.front() == "tpuv") words.front() = "v";
  Words known;
  for (const auto& row : table_rows(embedded_file("hardware/tpus.tsv"))) {
    known.emplace_back(row.at(0));
    for (const std::string_view name : split(row.at(4), ',')) {
      const Words key = words_of(name);
      // A number after the name counts the cores of a slice.
      const bool ends = words.size() == key.size() || (words.size() == key.size() + 1 && is_digit(words.back()[0]));
      if (ends && starts_with_words(words, key)) return known.back();
    }
  }
  return fail(quoted(text) + " is not a TPU that kilter knows, which are " + join(known, ", "));
}

TpuDevice find_tpu_device(std::string_view device, std::string_view subsystem) {
  for (const auto& row : table_rows(embedded_file("hardware/tpus.tsv"))) {
    if (row.at(1) == device && (row.at(2) == "-" || row.at(2) == subsystem)) {
      return {row.at(0), static_cast<int>(parse_integer(row.at(3)).value_or(1))};
    }
  }
  return {};
}

Result<SystemRelease> parse_system(std::string_view text) {
  const Words words = words_of(text);
  Words known;
  for (const auto& row : table_rows(embedded_file("hardware/systems.tsv"))) {
    known.emplace_back(row.at(0));
    std::vector<std::string_view> names = split(row.at(4), ',');
    names.push_back(row.at(0));
    // What follows, as in "rhel:9.4" or "debian:12-slim", has the same libraries.
    if (std::ranges::any_of(names, [&](std::string_view name) { return starts_with_words(words, words_of(name)); })) {
      return SystemRelease{row.at(0), row.at(1), row.at(2), row.at(3)};
    }
  }
  return fail(quoted(text) + " is not a system that kilter knows; the nearest are " + nearest_names(words, known) +
              ". Any other Linux with glibc can be given by that, such as --glibc 2.28");
}

Result<void> set_cpu(Machine& machine, std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '+');
  const std::string name = join(words_of(parts.front()), "");
  int level = name == "x8664" ? 1 : 0;
  for (int i = 1; i <= 4; ++i) {
    if (name == "x8664v" + std::to_string(i) || name == "v" + std::to_string(i)) level = i;
  }
  if (level == 0) return fail(quoted(text) + " is not one of x86-64, x86-64-v2, x86-64-v3 and x86-64-v4");
  machine.cpu_level = level;
  machine.cpu_platform.clear();
  machine.cpu_extras.clear();
  for (const std::string_view feature : std::span(parts).subspan(1)) {
    if (level_of_feature(feature) == 0) return fail(quoted(feature) + " is not a CPU feature such as avx, avx2 or fma");
    machine.cpu_extras.push_back(join(words_of(feature), ""));
  }
  return {};
}

std::string cpu_name(const Machine& machine) {
  if (machine.cpu_level == 0) return {};
  std::string name = machine.cpu_level == 1 ? "x86-64" : "x86-64-v" + std::to_string(machine.cpu_level);
  for (const std::string& feature : machine.cpu_extras) name += "+" + feature;
  return name;
}

int level_of_feature(std::string_view feature) {
  const std::string name = join(words_of(feature), "");
  const auto* found = std::ranges::find(feature_levels, name, &std::pair<std::string_view, int>::first);
  return found != feature_levels.end() ? found->second : 0;
}

bool lacks_cpu_feature(const Machine& machine, std::string_view feature) {
  const std::string name = replace_all(join(words_of(feature), ""), "fma3", "fma");
  return machine.cpu_level != 0 && machine.cpu_level < level_of_feature(name) &&
         std::ranges::count(machine.cpu_extras, name) == 0;
}

}  // namespace kilter
