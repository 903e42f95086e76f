#include "elf/ld_cache.h"

#include <vector>

#include "support/fuzzing.h"

namespace kilter {

void fuzz(std::string_view input) {
  static const std::vector<std::string> hwcaps{"x86-64-v3", "x86-64-v2"};
  const LdCache cache(input);
  for (const std::string_view name : {"libseed.so.1", "libother.so.2", ""}) {
    touch(cache.find(name, "x86_64", hwcaps).value_or(""));
    touch(cache.find(name, "aarch64", {}).value_or(""));
  }
}

}  // namespace kilter
