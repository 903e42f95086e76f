#pragma once

#include <elf.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <tl/expected.hpp>
#include <vector>

#include "elf/bytes.h"

namespace kilter {

/// Why bytes are not a file that glibc could load.
struct ElfFault {
  enum class Kind : uint8_t {
    invalid,
    other_class,  // 32-bit, which a search passes over
    truncated,    // loading it would touch a page past its end
  };

  Kind kind = Kind::invalid;
  /// In the words of glibc, where it has any.
  std::string_view reason;
};

/// What the dynamic section says. Tables whose length it does not give reach to the end of their segment.
struct DynamicSection {
  std::string_view soname;
  std::vector<std::string_view> needed;
  /// DT_FILTER and DT_AUXILIARY.
  std::vector<std::string_view> filters;
  std::optional<std::string_view> rpath;
  std::optional<std::string_view> runpath;
  bool binds_now = false;
  uint64_t flags_1 = 0;

  std::string_view strings;
  Table<Elf64_Sym> symbols;
  std::string_view gnu_hash;
  std::string_view sysv_hash;
  Table<Elf64_Versym> symbol_versions;
  std::string_view version_definitions;
  std::string_view version_needs;
  Table<Elf64_Rela> relocations;
  /// How many of `relocations`, at their start, name no symbol.
  uint64_t relative_count = 0;
  Table<Elf64_Rela> plt_relocations;
};

/// A 64-bit little-endian ELF file, read as the loader reads it: through its program headers. It refers to the bytes
/// that it was parsed from.
class ElfFile {
 public:
  static tl::expected<ElfFile, ElfFault> parse(std::string_view bytes);

  /// As `uname -m` spells it, or "another architecture".
  [[nodiscard]] std::string_view architecture() const;
  /// False for an executable that must be loaded at a fixed address.
  [[nodiscard]] bool is_relocatable() const { return header_.e_type == ET_DYN; }
  /// The loader that an executable asks for. Empty if there is none.
  [[nodiscard]] std::string_view interpreter() const;
  [[nodiscard]] const DynamicSection& dynamic() const { return dynamic_; }

  /// The bytes from a virtual address to the end of its segment. Empty if the file holds none for it.
  [[nodiscard]] std::string_view at(uint64_t address) const;
  /// Where string literals are: the .rodata sections, or without section headers every read-only segment.
  [[nodiscard]] std::vector<std::string_view> constant_data() const;
  /// The first whose name starts so. Empty if there is none.
  [[nodiscard]] std::string_view section(std::string_view name) const;

  /// Whether it asks for one, or on x86-64 does not say that it needs none.
  [[nodiscard]] bool needs_executable_stack() const;
  /// The x86-64 level that its property note demands. 0 if it has none, which proves nothing.
  [[nodiscard]] int needed_cpu_level() const;

 private:
  ElfFile(std::string_view bytes, const Elf64_Ehdr& header) : bytes_(bytes), header_(header) {}

  std::optional<ElfFault> read_segments();
  void read_dynamic(Table<Elf64_Dyn> entries);
  [[nodiscard]] std::string_view contents(const Elf64_Phdr& segment) const;
  [[nodiscard]] std::vector<std::string_view> sections_starting_with(std::string_view prefix) const;

  std::string_view bytes_;
  Elf64_Ehdr header_;
  std::vector<Elf64_Phdr> loads_;
  Elf64_Phdr interpreter_{};
  Elf64_Phdr properties_{};
  std::optional<uint32_t> stack_flags_;
  DynamicSection dynamic_;
};

}  // namespace kilter
