#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "elf/elf_file.h"

namespace kilter {

/// The kernels of one source file, compiled for one GPU architecture.
struct KernelImage {
  enum class Kind : uint8_t { cubin, ptx };
  enum class Reach : uint8_t {
    plain,
    family,  // sm_100f: later GPUs of the same major only
    exact,   // sm_90a
  };

  Kind kind = Kind::cubin;
  int architecture = 0;  // 90 for sm_90
  Reach reach = Reach::plain;
  int ptx_version = 0;  // 84 for PTX 8.4

  auto operator<=>(const KernelImage&) const = default;

  /// For PTX this supposes a driver that can compile it.
  [[nodiscard]] bool runs_on(int capability) const;
  /// As nvcc spells it: "sm_90a" or "compute_90".
  [[nodiscard]] std::string name() const;
};

/// The images from which the driver picks one, sorted, and how many source files have just these.
struct KernelSet {
  std::vector<KernelImage> images;
  size_t count = 0;
  uint64_t bytes = 0;
};

/// The sets in a `.nv_fatbin` section, commonest first, from at most `most_read` containers spread evenly over it.
std::vector<KernelSet> read_fatbin(std::string_view section, size_t most_read);
/// Those of a library, from a sample. Empty if it has no GPU code.
std::vector<KernelSet> kernel_sets(const ElfFile& file);

}  // namespace kilter
