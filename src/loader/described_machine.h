#pragma once

#include <string_view>

#include "elf/symbols.h"
#include "machine/machine.h"

// What the loader can tell without the files of a system or a driver, because those are only described.

namespace kilter {

/// Whether `name`, a soname or a path, is a library that comes with NVIDIA's driver.
bool is_driver_library(std::string_view name);
/// Whether the machine's description puts that library there.
bool is_of_described_driver(const Machine& machine, std::string_view name);
/// Whether a system library is known to define no symbol that `can_prove_missing` accepts.
bool is_basic_library(std::string_view soname);

/// Whether it proves anything that no loaded file defines `symbol`. False if a described part of the machine may.
bool can_prove_missing(const Machine& machine, const SymbolQuery& symbol);

/// The newest version in `need` that the described system lacks. Empty if it has them all, or may have.
std::string_view find_missing_version(const Machine& machine, const VersionNeed& need);
/// The newest number that the described system has in the series of a version such as "GLIBC_2.38". Empty if unknown.
std::string_view newest_described(const Machine& machine, std::string_view version);

}  // namespace kilter
