#include "support/arena.h"

#include <sys/mman.h>

#include <algorithm>
#include <memory>

namespace kilter {
namespace {

constexpr size_t first_block_size = size_t{256} << 10U;
constexpr size_t huge_page_size = size_t{2} << 20U;
constexpr size_t later_block_size = 8 * huge_page_size;

}  // namespace

Arena::~Arena() {
  for (const std::span<char> block : blocks_) munmap(block.data(), block.size());
}

// Page faults are the main cost of a short run, so every block after a small first one asks for huge pages.
void Arena::grow(size_t size) {
  const bool small = blocks_.empty() && size <= first_block_size;
  size_t length = small ? first_block_size : std::max(size, later_block_size) + huge_page_size;
  void* block = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) throw std::bad_alloc();
  blocks_.emplace_back(static_cast<char*>(block), length);
  if (!small) {
    madvise(block, length, MADV_HUGEPAGE);
    std::align(huge_page_size, size, block, length);
  }
  next_ = static_cast<char*>(block);
  end_ = next_ + length;
}

}  // namespace kilter
