#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "elf/elf_file.h"
#include "elf/symbols.h"
#include "files/tree.h"
#include "loader/extension_facts.h"
#include "machine/machine.h"
#include "support/memo.h"

namespace kilter {

class Library;

/// The libraries in which symbols are looked up. Only whether one of them has a symbol decides if a load works, so
/// their order is free to be the one that finds symbols soonest.
class Scope {
 public:
  void add(const Library& library);
  [[nodiscard]] bool contains(const Library& library) const;
  [[nodiscard]] std::span<const Library* const> members() const { return members_; }

 private:
  std::vector<const Library*> members_;
  std::vector<bool> is_member_;
};

/// One ELF file, however many paths lead to it, and what has been proven about its needs.
class Library {
 public:
  Library(uint32_t id, ElfFile file, const Machine& machine);

  /// Small and unique. It depends on the order in which threads ran, so nothing may be sorted by it.
  [[nodiscard]] uint32_t id() const { return id_; }
  [[nodiscard]] const ElfFile& file() const { return file_; }
  [[nodiscard]] const DynamicSection& dynamic() const { return file_.dynamic(); }
  [[nodiscard]] const SymbolTable& symbols() const { return symbols_; }

  /// The required symbols that nothing in `scope` defines, sorted by index. `likely` are tried first, and are in it.
  /// Those that a described part of the machine may define are left out.
  [[nodiscard]] std::vector<uint32_t> unresolved(const Scope& scope, std::span<const Library* const> likely) const;
  /// Whether another thread is inside `unresolved`, so that the caller had better do something else first.
  [[nodiscard]] bool is_being_bound() const { return binding_; }
  /// The first version that this library's need number `index` asks for and `provider` lacks, or null.
  [[nodiscard]] const SymbolVersion* missing_version(size_t index, const Library& provider) const;
  [[nodiscard]] const std::vector<SymbolUse>& uses() const {
    return uses_.get([&] { return symbols_.uses(); });
  }

 private:
  /// Symbols that one library was seen to define. A null provider holds those that none was.
  struct Proof {
    const Library* provider;
    std::vector<uint32_t> symbols;
  };

  [[nodiscard]] std::vector<uint32_t> provable_needs() const;
  void prove(std::span<const uint32_t> open, const Scope& scope, std::span<const Library* const> likely) const;

  uint32_t id_;
  const Machine& machine_;
  ElfFile file_;
  SymbolTable symbols_;
  Lazy<std::vector<SymbolUse>> uses_;
  mutable std::vector<std::atomic<const Library*>> version_providers_;
  mutable std::atomic<bool> binding_ = false;
  mutable std::mutex proofs_mutex_;
  mutable std::vector<Proof> proofs_;
  mutable bool was_bound_ = false;
};

/// What is at one path, spelt as the loader would spell it.
struct LibraryFile {
  /// Messages and `$ORIGIN` use this, with any `..` left in.
  std::string spelling;
  /// The same file by a normal path.
  std::string path;
  /// Null if it is absent, cannot be read, or has a `fault`.
  const Library* library = nullptr;
  std::optional<ElfFault> fault;
  bool exists = false;
};

/// Every file that has been tried as a library. Any thread may use it.
class Libraries {
 public:
  Libraries(const Tree& tree, const Machine& machine) : tree_(tree), machine_(machine) {}

  /// `path` is absolute.
  [[nodiscard]] const LibraryFile& at(std::string_view path) const;
  /// Some file that was seen with this soname, or null. It depends on timing, so it is good only for guesses.
  [[nodiscard]] const LibraryFile* seen_as(std::string_view soname) const;
  [[nodiscard]] const Tree& tree() const { return tree_; }
  /// By path.
  [[nodiscard]] const Memo<ExtensionFacts>& extension_facts() const { return extension_facts_; }

 private:
  using Parsed = tl::expected<std::unique_ptr<Library>, std::optional<ElfFault>>;

  [[nodiscard]] LibraryFile examine(std::string_view spelling) const;
  [[nodiscard]] Parsed parse(std::string_view path) const;

  const Tree& tree_;
  const Machine& machine_;
  Memo<LibraryFile> by_path_;
  Memo<Parsed> by_inode_;
  Memo<ExtensionFacts> extension_facts_;
  Memo<std::unique_ptr<std::atomic<const LibraryFile*>>> by_soname_;
  mutable std::atomic<uint32_t> next_id_ = 0;
};

}  // namespace kilter
