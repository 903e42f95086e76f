#include "loader/described_machine.h"

#include <algorithm>
#include <initializer_list>

#include "files/path.h"
#include "machine/hardware.h"
#include "support/text.h"

namespace kilter {
namespace {

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

bool is_driver_symbol(std::string_view name) {
  const bool is_cuda = name.size() > 2 && name.starts_with("cu") && name[2] >= 'A' && name[2] <= 'Z';
  return is_cuda || starts_with_any(name, {"nvml", "cuvid", "NvEncodeAPI"});
}

/// A mangled name in a namespace or class other than the standard library's.
bool is_foreign_cxx(std::string_view name) {
  if (!name.starts_with("_Z")) return false;
  const std::string_view scoped = slice(name, name.find_first_not_of("NKTVIS", 2));
  const bool starts_with_length = !scoped.empty() && scoped[0] >= '1' && scoped[0] <= '9';
  return starts_with_length && !starts_with_any(scoped, {"9__gnu_cxx", "10__cxxabiv1", "11__gnu_debug", "14__gnu_par"});
}

std::string_view number_of(std::string_view version) {
  // It marks packed relocations, which that release was the first to read.
  return version == "GLIBC_ABI_DT_RELR" ? "2.36" : slice(version, version.find('_') + 1);
}

}  // namespace

bool is_driver_library(std::string_view name) {
  return starts_with_any(base_name(name), {"libcuda.so", "libnvidia-", "libnvcuvid.so", "libnvoptix.so"});
}

bool is_of_described_driver(const Machine& machine, std::string_view name) {
  return machine.described.gpu && machine.has_gpu() && !contains(name, "/") && is_driver_library(name);
}

bool is_basic_library(std::string_view soname) {
  return is_driver_library(soname) ||
         starts_with_any(base_name(soname), {"libc.so", "libm.so", "libdl.so", "librt.so", "libpthread.so",
                                             "libutil.so", "ld-linux", "libstdc++.so", "libgcc_s.so", "libz.so"});
}

bool can_prove_missing(const Machine& machine, const SymbolQuery& symbol) {
  if (machine.described.gpu && machine.has_gpu() && is_driver_symbol(symbol.name)) return false;
  if (!machine.described.system) return true;
  if (symbol.version != nullptr) {
    return !starts_with_any(symbol.version->name, {"GLIBC", "CXXABI_", "GCC_", "ZLIB_"});
  }
  // Many wheels use libm or librt without naming them, so a plain C name may be the system's.
  return is_foreign_cxx(symbol.name) ||
         starts_with_any(symbol.name, {"torch_", "aoti_", "TF_", "nccl", "cuda", "cudnn"});
}

std::string_view newest_described(const Machine& machine, std::string_view version) {
  const std::string_view series = before(version, '_');
  if (series == "GLIBC") return machine.glibc_version;
  if (series == "GLIBCXX") return machine.glibcxx_version;
  return series == "CXXABI" ? std::string_view(machine.cxxabi_version) : std::string_view();
}

std::string_view find_missing_version(const Machine& machine, const VersionNeed& need) {
  std::string_view missing;
  for (const SymbolVersion& version : need.versions) {
    const std::string_view number = number_of(version.name);
    const std::string_view newest = newest_described(machine, version.name);
    if (newest.empty() || !is_dotted(number) || std::is_lteq(compare_dotted(number, newest))) continue;
    if (missing.empty() || std::is_gt(compare_dotted(number, number_of(missing)))) missing = version.name;
  }
  return missing;
}

}  // namespace kilter
