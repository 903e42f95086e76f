#include "loader/library.h"

#include <algorithm>
#include <array>
#include <utility>

#include "files/path.h"
#include "loader/described_machine.h"

namespace kilter {
namespace {

struct OpenSymbol {
  SymbolQuery query;
  uint32_t index;
};

/// Removes from `open` what `provider` defines, and gives that.
std::vector<uint32_t> take_defined(std::vector<OpenSymbol>& open, const Library& provider) {
  std::vector<uint32_t> defined;
  std::erase_if(open, [&](const OpenSymbol& symbol) {
    const bool found = provider.symbols().find(symbol.query).has_value();
    if (found) defined.push_back(symbol.index);
    return found;
  });
  return defined;
}

bool is_same_file(const FileInfo& left, const FileInfo& right) {
  return left.kind == right.kind && left.device == right.device && left.inode == right.inode;
}

std::unique_ptr<std::atomic<const LibraryFile*>> empty_slot() {
  return std::make_unique<std::atomic<const LibraryFile*>>(nullptr);
}

}  // namespace

void Scope::add(const Library& library) {
  if (contains(library)) return;
  if (library.id() >= is_member_.size()) is_member_.resize((2 * size_t{library.id()}) + 64);
  is_member_[library.id()] = true;
  members_.push_back(&library);
}

bool Scope::contains(const Library& library) const {
  return library.id() < is_member_.size() && is_member_[library.id()];
}

Library::Library(uint32_t id, ElfFile file, const Machine& machine)
    : id_(id),
      machine_(machine),
      file_(std::move(file)),
      symbols_(file_),
      version_providers_(symbols_.version_needs().size()) {}

std::vector<uint32_t> Library::provable_needs() const {
  std::vector<uint32_t> needs = symbols_.required();
  if (machine_.described.system || machine_.described.gpu) {
    std::erase_if(needs, [&](uint32_t index) { return !can_prove_missing(machine_, symbols_.query(index)); });
  }
  return needs;
}

std::vector<uint32_t> Library::unresolved(const Scope& scope, std::span<const Library* const> likely) const {
  const std::scoped_lock lock(proofs_mutex_);
  std::vector<uint32_t> open;
  binding_ = true;
  if (!std::exchange(was_bound_, true)) open = provable_needs();
  // A proof stands in any process that has its provider in scope, so usually nothing is left to look up.
  std::erase_if(proofs_, [&](const Proof& proof) {
    if (proof.provider != nullptr && scope.contains(*proof.provider)) return false;
    open.insert(open.end(), proof.symbols.begin(), proof.symbols.end());
    return true;
  });
  if (!open.empty()) prove(open, scope, likely);
  binding_ = false;
  return proofs_.empty() || proofs_.back().provider != nullptr ? std::vector<uint32_t>() : proofs_.back().symbols;
}

void Library::prove(std::span<const uint32_t> open, const Scope& scope, std::span<const Library* const> likely) const {
  std::vector<OpenSymbol> remaining;
  remaining.reserve(open.size());
  for (const uint32_t index : open) remaining.push_back({symbols_.query(index), index});

  // One provider at a time, so that its Bloom filter stays in the processor's cache.
  const auto search = [&](const Library* provider) {
    std::vector<uint32_t> defined = take_defined(remaining, *provider);
    if (!defined.empty()) proofs_.push_back({provider, std::move(defined)});
  };
  for (const Library* provider : likely) search(provider);
  for (const Library* provider : scope.members()) {
    if (remaining.empty()) return;
    if (std::ranges::find(likely, provider) == likely.end()) search(provider);
  }
  if (remaining.empty()) return;
  Proof& missing = proofs_.emplace_back(Proof{nullptr, {}});
  for (const OpenSymbol& symbol : remaining) missing.symbols.push_back(symbol.index);
  std::ranges::sort(missing.symbols);
}

const SymbolVersion* Library::missing_version(size_t index, const Library& provider) const {
  if (version_providers_[index] == &provider) return nullptr;
  for (const SymbolVersion& version : symbols_.version_needs()[index].versions) {
    if (!provider.symbols().satisfies(version)) return &version;
  }
  version_providers_[index] = &provider;
  return nullptr;
}

const LibraryFile& Libraries::at(std::string_view path) const {
  bool is_new = false;
  const LibraryFile& file = by_path_.get(path, [&] {
    is_new = true;
    return examine(path);
  });
  if (is_new && file.library != nullptr) *by_soname_.get(file.library->dynamic().soname, empty_slot) = &file;
  return file;
}

const LibraryFile* Libraries::seen_as(std::string_view soname) const { return *by_soname_.get(soname, empty_slot); }

LibraryFile Libraries::examine(std::string_view spelling) const {
  LibraryFile file{.spelling = std::string(spelling), .path = normal_path(spelling)};
  const FileInfo info = tree_.stat(spelling);
  if (info.kind == FileKind::missing) return file;
  file.exists = true;
  // After a link to a folder, `..` leads elsewhere than its text suggests.
  if (file.path != spelling && !is_same_file(info, tree_.stat(file.path))) file.path = tree_.real_path(spelling);
  if (info.kind != FileKind::file) {
    const bool is_folder = info.kind == FileKind::directory;
    file.fault = ElfFault{.reason = is_folder ? "cannot read file data: Is a directory" : "cannot read file data"};
    return file;
  }
  const std::array identity{info.device, info.inode, info.size};
  std::array<char, sizeof(identity)> key{};
  std::memcpy(key.data(), identity.data(), key.size());
  const Parsed& parsed = by_inode_.get({key.data(), key.size()}, [&] { return parse(file.path); });
  if (parsed) {
    file.library = parsed->get();
  } else {
    file.fault = parsed.error();
  }
  return file;
}

Libraries::Parsed Libraries::parse(std::string_view path) const {
  const auto bytes = tree_.map(path);
  if (!bytes) return tl::unexpected(std::optional<ElfFault>());
  auto file = ElfFile::parse(*bytes);
  if (!file) return tl::unexpected(std::optional(file.error()));
  return std::make_unique<Library>(next_id_++, std::move(*file), machine_);
}

}  // namespace kilter
