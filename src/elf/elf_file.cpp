#include "elf/elf_file.h"

#include <algorithm>
#include <array>
#include <bit>

namespace kilter {
namespace {

constexpr uint64_t smallest_page = 4096;

ElfFault invalid(std::string_view reason) { return {ElfFault::Kind::invalid, reason}; }

/// The tests of `open_verify` in glibc's elf/dl-load.c, in its order.
std::optional<ElfFault> verify(const Elf64_Ehdr& header) {
  const auto& identity = header.e_ident;
  if (std::memcmp(identity, ELFMAG, SELFMAG) != 0) return invalid("invalid ELF header");
  if (identity[EI_CLASS] != ELFCLASS64) return ElfFault{ElfFault::Kind::other_class, "wrong ELF class: ELFCLASS32"};
  if (identity[EI_DATA] != ELFDATA2LSB) return invalid("ELF file data encoding not little-endian");
  if (identity[EI_VERSION] != EV_CURRENT) return invalid("ELF file version ident does not match current one");
  if (identity[EI_OSABI] != ELFOSABI_SYSV && identity[EI_OSABI] != ELFOSABI_GNU) {
    return invalid("ELF file OS ABI invalid");
  }
  if (header.e_version != EV_CURRENT) return invalid("ELF file version does not match current one");
  if (header.e_type != ET_DYN && header.e_type != ET_EXEC) return invalid("only ET_DYN and ET_EXEC can be loaded");
  if (header.e_phentsize != sizeof(Elf64_Phdr)) return invalid("ELF file's phentsize not the expected size");
  return std::nullopt;
}

/// The rest of a file's last page reads as zeros. Only a page wholly past the end raises SIGBUS.
bool passes_last_page(const Elf64_Phdr& segment, uint64_t file_size) {
  const uint64_t mapped = (file_size + smallest_page - 1) / smallest_page * smallest_page;
  return segment.p_filesz != 0 && (segment.p_offset > mapped || segment.p_filesz > mapped - segment.p_offset);
}

}  // namespace

tl::expected<ElfFile, ElfFault> ElfFile::parse(std::string_view bytes) {
  const auto header = record_at<Elf64_Ehdr>(bytes, 0);
  if (!header) return tl::unexpected(invalid("file too short"));
  if (const auto fault = verify(*header)) return tl::unexpected(*fault);
  ElfFile file(bytes, *header);
  if (const auto fault = file.read_segments()) return tl::unexpected(*fault);
  return file;
}

std::optional<ElfFault> ElfFile::read_segments() {
  constexpr ElfFault truncated{ElfFault::Kind::truncated, "file is cut short"};
  const Table<Elf64_Phdr> segments(slice(bytes_, header_.e_phoff, header_.e_phnum * sizeof(Elf64_Phdr)));
  if (segments.size() != header_.e_phnum) return invalid("cannot read file data");

  Elf64_Phdr dynamic{};
  loads_.reserve(segments.size());
  for (size_t i = 0; i < segments.size(); ++i) {
    const Elf64_Phdr segment = segments[i];
    if (segment.p_type == PT_LOAD) loads_.push_back(segment);
    if (segment.p_type == PT_INTERP) interpreter_ = segment;
    if (segment.p_type == PT_GNU_STACK) stack_flags_ = segment.p_flags;
    if (segment.p_type == PT_GNU_PROPERTY) properties_ = segment;
    if (segment.p_type == PT_DYNAMIC) dynamic = segment;
  }
  if (loads_.empty()) return invalid("object file has no loadable segments");
  if (std::ranges::any_of(loads_, [&](const Elf64_Phdr& load) { return passes_last_page(load, bytes_.size()); })) {
    return truncated;
  }
  if (dynamic.p_filesz == 0) return invalid("object file has no dynamic section");
  const Table<Elf64_Dyn> entries(at(dynamic.p_vaddr));
  if (entries.empty()) return truncated;
  read_dynamic(entries);
  return std::nullopt;
}

void ElfFile::read_dynamic(Table<Elf64_Dyn> entries) {
  // Strings and sizes may come before the tables that they refer to, so the standard tags are gathered first.
  std::array<std::optional<uint64_t>, DT_NUM> values{};
  size_t count = 0;
  for (; entries[count].d_tag != DT_NULL; ++count) {
    const auto tag = static_cast<uint64_t>(entries[count].d_tag);
    if (tag < values.size()) values[tag] = entries[count].d_un.d_val;
  }
  const auto table = [&](int tag) { return values[tag] ? at(values[tag].value_or(0)) : std::string_view(); };
  dynamic_.strings = table(DT_STRTAB);
  dynamic_.symbols = Table<Elf64_Sym>(table(DT_SYMTAB));
  dynamic_.sysv_hash = table(DT_HASH);
  dynamic_.relocations = Table<Elf64_Rela>(table(DT_RELA).substr(0, values[DT_RELASZ].value_or(0)));
  dynamic_.plt_relocations = Table<Elf64_Rela>(table(DT_JMPREL).substr(0, values[DT_PLTRELSZ].value_or(0)));

  for (size_t i = 0; i < count; ++i) {
    const uint64_t value = entries[i].d_un.d_val;
    switch (entries[i].d_tag) {
      case DT_NEEDED: dynamic_.needed.push_back(string_at(dynamic_.strings, value)); break;
      case DT_FILTER:
      case DT_AUXILIARY: dynamic_.filters.push_back(string_at(dynamic_.strings, value)); break;
      case DT_SONAME: dynamic_.soname = string_at(dynamic_.strings, value); break;
      case DT_RPATH: dynamic_.rpath = string_at(dynamic_.strings, value); break;
      case DT_RUNPATH: dynamic_.runpath = string_at(dynamic_.strings, value); break;
      case DT_GNU_HASH: dynamic_.gnu_hash = at(value); break;
      case DT_VERSYM: dynamic_.symbol_versions = Table<Elf64_Versym>(at(value)); break;
      case DT_VERDEF: dynamic_.version_definitions = at(value); break;
      case DT_VERNEED: dynamic_.version_needs = at(value); break;
      case DT_RELACOUNT: dynamic_.relative_count = value; break;
      case DT_FLAGS_1: dynamic_.flags_1 = value; break;
      default: break;
    }
  }
  dynamic_.binds_now =
      values[DT_BIND_NOW] || (values[DT_FLAGS].value_or(0) & DF_BIND_NOW) != 0 || (dynamic_.flags_1 & DF_1_NOW) != 0;
}

std::string_view ElfFile::contents(const Elf64_Phdr& segment) const {
  return slice(bytes_, segment.p_offset, segment.p_filesz);
}

std::string_view ElfFile::architecture() const {
  switch (header_.e_machine) {
    case EM_X86_64: return "x86_64";
    case EM_AARCH64: return "aarch64";
    case EM_PPC64: return "ppc64le";
    case EM_RISCV: return "riscv64";
    default: return "another architecture";
  }
}

std::string_view ElfFile::interpreter() const { return string_at(contents(interpreter_), 0); }

std::string_view ElfFile::at(uint64_t address) const {
  for (const Elf64_Phdr& load : loads_) {
    if (address >= load.p_vaddr && address - load.p_vaddr < load.p_filesz) {
      return slice(contents(load), address - load.p_vaddr);
    }
  }
  return {};
}

std::vector<std::string_view> ElfFile::sections_starting_with(std::string_view prefix) const {
  std::vector<std::string_view> ranges;
  const Table<Elf64_Shdr> sections(slice(bytes_, header_.e_shoff, header_.e_shnum * sizeof(Elf64_Shdr)));
  const std::string_view names = slice(bytes_, sections[header_.e_shstrndx].sh_offset);
  for (size_t i = 0; i < sections.size(); ++i) {
    const Elf64_Shdr section = sections[i];
    if (section.sh_type != SHT_NOBITS && string_at(names, section.sh_name).starts_with(prefix)) {
      ranges.push_back(slice(bytes_, section.sh_offset, section.sh_size));
    }
  }
  return ranges;
}

std::string_view ElfFile::section(std::string_view name) const {
  const std::vector<std::string_view> found = sections_starting_with(name);
  return found.empty() ? std::string_view() : found.front();
}

bool ElfFile::needs_executable_stack() const {
  return stack_flags_ ? (*stack_flags_ & PF_X) != 0 : header_.e_machine == EM_X86_64;
}

int ElfFile::needed_cpu_level() const {
  if (header_.e_machine != EM_X86_64) return 0;
  // After the note's header and its name, "GNU", come properties: a type, a size, and data padded to 8 bytes.
  const Table<uint32_t> words(slice(contents(properties_), sizeof(Elf64_Nhdr) + 4));
  for (size_t i = 0; i + 2 < words.size(); i += 2 + ((size_t{words[i + 1]} + 7) / 8 * 2)) {
    if (words[i] == GNU_PROPERTY_X86_ISA_1_NEEDED) return static_cast<int>(std::bit_width(words[i + 2] & 0xFU));
  }
  return 0;
}

std::vector<std::string_view> ElfFile::constant_data() const {
  std::vector<std::string_view> ranges = sections_starting_with(".rodata");
  if (!ranges.empty()) return ranges;
  for (const Elf64_Phdr& load : loads_) {
    if ((load.p_flags & PF_W) == 0) ranges.push_back(contents(load));
  }
  return ranges;
}

}  // namespace kilter
