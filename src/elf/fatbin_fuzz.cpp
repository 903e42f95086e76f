#include "elf/fatbin.h"

#include <algorithm>

#include "elf/front.h"
#include "support/fuzzing.h"

namespace kilter {

void fuzz(std::string_view input) {
  std::ignore = first_kernel_set(input);
  constexpr size_t most_read = 4;
  size_t containers = 0;
  for (const KernelSet& set : read_fatbin(input, most_read)) {
    require(std::ranges::is_sorted(set.images), "images are sorted");
    containers += set.count;
    for (const KernelImage& image : set.images) {
      touch(image.name());
      std::ignore = image.runs_on(90);
    }
  }
  require(containers <= most_read, "no more is read than was asked for");
}

}  // namespace kilter
