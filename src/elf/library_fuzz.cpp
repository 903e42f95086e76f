#include "elf/demangle.h"
#include "elf/front.h"
#include "elf/python_binary.h"
#include "elf/symbols.h"
#include "support/fuzzing.h"

namespace kilter {
namespace {

void read_symbols(const ElfFile& file) {
  const SymbolTable symbols(file);
  for (const uint32_t index : symbols.required()) std::ignore = symbols.find(symbols.query(index));
  for (const SymbolUse& use : symbols.uses()) touch(demangle(symbols.name(use.symbol)));
  for (const std::string_view name : symbols.defined_names()) std::ignore = symbols.defines(name);
  for (const VersionNeed& need : symbols.version_needs()) {
    touch(need.library);
    for (const SymbolVersion& version : need.versions) std::ignore = symbols.satisfies(version);
  }
}

}  // namespace

void fuzz(std::string_view input) {
  std::ignore = glibc_needed_by_front(input);
  std::ignore = read_python_binary(input);
  const auto file = ElfFile::parse(input);
  if (!file) return;
  const DynamicSection& dynamic = file->dynamic();
  for (const auto& names : {dynamic.needed, dynamic.filters, file->constant_data()}) {
    for (const std::string_view name : names) touch(name);
  }
  for (const auto text :
       {dynamic.soname, dynamic.rpath.value_or(""), dynamic.runpath.value_or(""), file->interpreter()})
    touch(text);
  std::ignore = file->needed_cpu_level();
  std::ignore = kernel_sets(*file);
  read_symbols(*file);
}

}  // namespace kilter
