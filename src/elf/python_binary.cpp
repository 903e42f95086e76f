#include "elf/python_binary.h"

#include <algorithm>

#include "elf/elf_file.h"
#include "elf/symbols.h"

namespace kilter {
namespace {

constexpr size_t most_builtin_modules = 1024;

/// The pointers at `address` as they would be in a file loaded at zero. They are in place in a fixed executable, with
/// RELR, and where the linker copied each addend there. Other linkers leave zeros, and only RELA entries tell.
std::vector<uint64_t> read_pointers(const ElfFile& file, uint64_t address, size_t count) {
  const Table<uint64_t> stored(file.at(address));
  std::vector<uint64_t> pointers(std::min(count, stored.size()));
  for (size_t i = 0; i < pointers.size(); ++i) pointers[i] = stored[i];
  if (stored[0] != 0) return pointers;

  const DynamicSection& dynamic = file.dynamic();
  for (size_t i = 0; i < dynamic.relocations.size(); ++i) {
    const Elf64_Rela relocation = dynamic.relocations[i];
    const uint64_t slot = (relocation.r_offset - address) / sizeof(uint64_t);
    if (slot < pointers.size()) {
      pointers[slot] = dynamic.symbols[ELF64_R_SYM(relocation.r_info)].st_value + relocation.r_addend;
    }
  }
  return pointers;
}

std::optional<uint64_t> find_module_table(const ElfFile& file, const SymbolTable& symbols) {
  if (const auto table = symbols.find(SymbolQuery("_PyImport_Inittab"))) return table->st_value;
  const auto variable = symbols.find(SymbolQuery("PyImport_Inittab"));
  if (!variable) return std::nullopt;
  const std::vector<uint64_t> pointers = read_pointers(file, variable->st_value, 1);
  return pointers.empty() ? std::nullopt : std::optional(pointers.front());
}

/// Each entry is a name and a function, and a null name ends the table.
std::optional<std::vector<std::string>> read_module_table(const ElfFile& file, uint64_t address) {
  const std::vector<uint64_t> pointers = read_pointers(file, address, 2 * most_builtin_modules);
  std::vector<std::string> names;
  for (size_t i = 0; i < pointers.size(); i += 2) {
    if (pointers[i] == 0) {
      std::ranges::sort(names);
      return std::ranges::binary_search(names, "sys") ? std::optional(std::move(names)) : std::nullopt;
    }
    const std::string_view name = string_at(file.at(pointers[i]), 0);
    if (name.empty()) break;
    names.emplace_back(name);
  }
  return std::nullopt;
}

}  // namespace

PythonBinary read_python_binary(std::string_view bytes) {
  const auto file = ElfFile::parse(bytes);
  if (!file) return {};
  const SymbolTable symbols(*file);
  PythonBinary binary;
  if (const auto table = find_module_table(*file, symbols)) binary.builtin_modules = read_module_table(*file, *table);
  if (const auto symbol = symbols.find(SymbolQuery("Py_Version"))) {
    const uint32_t hex_version = record_at<uint32_t>(file->at(symbol->st_value), 0).value_or(0);
    if (hex_version >> 24U == 3) binary.micro_version = static_cast<int>((hex_version >> 8U) & 0xffU);
  }
  return binary;
}

}  // namespace kilter
