#include "loader/search.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "files/path.h"
#include "support/text.h"
#include "support/words.h"

namespace kilter {
namespace {

bool looks_like_library_folder(std::string_view text) {
  return text.starts_with('/') && text.ends_with('/') && contains(text, "/lib") &&
         std::ranges::all_of(text, [](char c) { return is_word_character(c) || contains("/-.+", {&c, 1}); });
}

/// The default folders are compiled into ld.so as adjacent strings, each ending in a slash, and differ between
/// distributions. Without their slashes.
std::vector<std::string> folders_compiled_into(const ElfFile& loader) {
  constexpr std::string_view ending("/\0", 2);
  std::vector<std::string> longest;
  for (const std::string_view data : loader.constant_data()) {
    for (size_t end = find_bytes(data, ending); end != std::string_view::npos;
         end = find_bytes(data, ending, end + 1)) {
      size_t start = data.rfind('\0', end) + 1;
      start = data.find('/', start);
      std::vector<std::string> run;
      for (auto text = string_at(data, start); looks_like_library_folder(text); text = string_at(data, start)) {
        run.emplace_back(text.substr(0, text.size() - 1));
        start += text.size() + 1;
        end = start - 1;
      }
      if (run.size() > longest.size()) longest = std::move(run);
    }
  }
  return longest;
}

/// The length of `NAME` or `{NAME}` at the start of `text`, or 0.
size_t token_length(std::string_view text, std::string_view name) {
  if (text.starts_with('{')) {
    return text.substr(1).starts_with(name) && slice(text, name.size() + 1).starts_with('}') ? name.size() + 2 : 0;
  }
  const bool ends = text.size() <= name.size() || !is_word_character(text[name.size()]);
  return text.starts_with(name) && ends ? name.size() : 0;
}

}  // namespace

SearchPath::Hit SearchPath::scan(std::string_view name, size_t first_folder) const {
  for (size_t i = first_folder; i < folders_.size(); ++i) {
    const LibraryFile& file = libraries_.at(join_path(folders_[i], name));
    if (file.exists) return {&file, i};
  }
  return {nullptr, folders_.size()};
}

const LibraryFile* SearchPath::find(std::string_view name, size_t skipped) const {
  if (folders_.empty()) return nullptr;
  Hit hit = first_hits_.get(name, [&] { return scan(name, 0); });
  for (size_t i = 0; i < skipped; ++i) hit = scan(name, hit.folder + 1);
  return hit.file;
}

Searcher::Searcher(const Libraries& libraries, const Machine& machine, std::string_view executable)
    : libraries_(libraries),
      machine_(machine),
      executable_(libraries.at(libraries.tree().real_path(executable))),
      architecture_(executable_.library != nullptr ? executable_.library->file().architecture()
                                                   : std::string_view(machine.architecture)),
      platform_(machine.cpu_platform.empty() ? architecture_ : machine.cpu_platform) {
  read_loader();
  choose_hardware_folders();
  read_preloads();
  library_path_ = &parse_path(replace_all(machine.variable("LD_LIBRARY_PATH").value_or(""), ";", ":"), executable_);
}

void Searcher::read_loader() {
  if (executable_.library == nullptr || !executable_.library->file().interpreter().starts_with('/')) return;
  const LibraryFile& loader = libraries_.at(executable_.library->file().interpreter());
  if (loader.library == nullptr || passes_over(loader)) return;
  default_folders_ = folders_compiled_into(loader.library->file());
  if (default_folders_.empty()) return;
  loader_ = &loader;
  // Debian's is lib/x86_64-linux-gnu, Fedora's lib64 and Arch's lib: each the tail of the first default folder.
  lib_ = default_folders_.front().substr(default_folders_.front().rfind("/lib") + 1);
}

void Searcher::choose_hardware_folders() {
  const auto minor = parse_integer(after_last(machine_.glibc_version, '.'));
  if (architecture_ == "x86_64" && minor.value_or(33) >= 33) {
    for (int level = machine_.cpu_level; level >= 2; --level) hwcaps_.push_back("x86-64-v" + std::to_string(level));
  }
  if (minor.value_or(37) >= 37) return;
  legacy_hwcaps_ = {"tls", platform_};
  if (architecture_ != "x86_64") return;
  if (platform_ == "haswell" && machine_.cpu_level >= 4) legacy_hwcaps_.emplace_back("avx512_1");
  legacy_hwcaps_.emplace_back("x86_64");
}

void Searcher::read_preloads() {
  std::string names(machine_.variable("LD_PRELOAD").value_or(""));
  const std::string listed = machine_.described.system ? "" : libraries_.tree().read("/etc/ld.so.preload").value_or("");
  for (const std::string_view line : split(listed, '\n')) names += " " + replace_all(before(line, '#'), "\t", " ");
  std::ranges::replace(names, ':', ' ');
  for (const std::string_view name : split(names, ' ')) {
    if (!name.empty()) preloads_.emplace_back(name);
  }
}

bool Searcher::passes_over(const LibraryFile& file) const {
  if (file.library != nullptr) return !architecture_.empty() && file.library->file().architecture() != architecture_;
  return !file.fault || file.fault->kind == ElfFault::Kind::other_class;
}

std::string Searcher::expand(std::string_view text, const LibraryFile& owner) const {
  const std::array<std::pair<std::string_view, std::string_view>, 3> tokens{
      {{"ORIGIN", parent_path(owner.spelling)}, {"LIB", lib_}, {"PLATFORM", platform_}}};
  std::string expanded;
  for (size_t dollar = text.find('$'); dollar != std::string_view::npos; dollar = text.find('$')) {
    expanded += text.substr(0, dollar);
    text.remove_prefix(dollar + 1);
    const auto* token = std::ranges::find_if(tokens, [&](const auto& one) { return token_length(text, one.first); });
    expanded += token != tokens.end() ? token->second : "$";
    if (token != tokens.end()) text.remove_prefix(token_length(text, token->first));
  }
  return join_path(machine_.working_directory.empty() ? "/" : machine_.working_directory, expanded += text);
}

const LibraryFile& Searcher::at(std::string_view name, const LibraryFile& asker) const {
  return name.starts_with('/') && !contains(name, "$") ? libraries_.at(name) : libraries_.at(expand(name, asker));
}

/// Before 2.37, glibc also tries every subsequence of tls/haswell/avx512_1/x86_64, the longest first.
void Searcher::add_legacy_folders(const std::string& folder, size_t first, std::vector<std::string>& folders) const {
  for (size_t i = first; i < legacy_hwcaps_.size(); ++i) {
    const std::string inner = join_path(folder, legacy_hwcaps_[i]);
    if (libraries_.tree().stat(inner).kind == FileKind::directory) add_legacy_folders(inner, i + 1, folders);
  }
  folders.push_back(folder);
}

std::vector<std::string> Searcher::existing_folders(const std::string& folder) const {
  const auto exists = [&](const std::string& path) { return libraries_.tree().stat(path).kind == FileKind::directory; };
  std::vector<std::string> folders;
  if (!exists(folder)) return folders;
  if (const std::string parent = join_path(folder, "glibc-hwcaps"); exists(parent)) {
    for (const std::string& name : hwcaps_) folders.push_back(join_path(parent, name));
  }
  add_legacy_folders(folder, 0, folders);
  return folders;
}

const SearchPath& Searcher::parse_path(std::string_view list, const LibraryFile& owner) const {
  // An empty element is the working directory, but an empty list is nothing.
  std::vector<std::string> elements;
  for (const std::string_view element : list.empty() ? std::vector<std::string_view>() : split(list, ':')) {
    std::string folder = expand(element, owner);
    while (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
    if (std::ranges::find(elements, folder) == elements.end()) elements.push_back(std::move(folder));
  }
  return *paths_.get(join(elements, std::string_view("\0", 1)), [&] {
    std::vector<std::string> folders;
    for (const std::string& element : elements) {
      const auto& existing = folders_.get(element, [&] { return existing_folders(element); });
      folders.insert(folders.end(), existing.begin(), existing.end());
    }
    return std::make_unique<SearchPath>(libraries_, std::move(folders));
  });
}

const SearchPath& Searcher::own_path(const LibraryFile& owner) const {
  return *own_paths_.get(owner.spelling, [&] {
    const DynamicSection& dynamic = owner.library->dynamic();
    return &parse_path(dynamic.runpath.value_or(dynamic.rpath.value_or("")), owner);
  });
}

const LibraryFile* Searcher::cached(std::string_view name) const {
  return cached_.get(name, [&]() -> const LibraryFile* {
    if (loader_ == nullptr) return nullptr;
    const LdCache& cache =
        ld_cache_.get([&] { return LdCache(libraries_.tree().map("/etc/ld.so.cache").value_or("")); });
    const auto path = cache.find(name, architecture_, hwcaps_);
    return path && path->starts_with('/') && libraries_.at(*path).exists ? &libraries_.at(*path) : nullptr;
  });
}

const SearchPath& Searcher::default_path() const {
  return *default_path_.get([&] { return &parse_path(join(default_folders_, ":"), executable_); });
}

bool Searcher::is_in_default_folder(std::string_view path) const {
  return std::ranges::any_of(default_folders_, [&](const std::string& folder) { return is_within(path, folder); });
}

bool Searcher::is_only_the_hosts(const LibraryFile& file) const {
  return machine_.described.system && std::ranges::count(default_folders_, parent_path(file.path)) != 0;
}

std::string_view Searcher::keep(std::string_view text) const {
  return kept_.get(text, [&] { return std::string(text); });
}

}  // namespace kilter
