#include "support/arena.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>

#include "support/workers.h"

namespace kilter {

#ifdef KILTER_SANITIZE

Arena::~Arena() {
  for (const std::span<char> block : blocks_) delete[] block.data();
}

// Each allocation is a block of its own, so that the sanitizer sees where it ends.
void Arena::grow(size_t size) {
  next_ = blocks_.emplace_back(new char[size](), size).data();
  end_ = next_ + size;
}

#else

namespace {

constexpr size_t first_block_size = size_t{256} << 10U;
constexpr size_t huge_page_size = size_t{2} << 20U;
constexpr size_t later_block_size = 16 * huge_page_size;

size_t whole_pages(size_t size) { return (size + huge_page_size - 1) & ~(huge_page_size - 1); }

std::span<char> map_block(size_t size) {
  void* block = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) throw std::bad_alloc();
  return {static_cast<char*>(block), size};
}

}  // namespace

Arena::~Arena() {
  for (const std::span<char> block : blocks_) munmap(block.data(), block.size());
}

// Page faults are the main cost of a short run, so every block after a small first one asks for huge pages.
void Arena::grow(size_t size) {
  if (blocks_.empty() && size <= first_block_size) {
    next_ = blocks_.emplace_back(map_block(first_block_size)).data();
    end_ = block_end_ = next_ + first_block_size;
    return;
  }
  if (std::cmp_greater(size, block_end_ - next_)) {
    const size_t usable = std::max(whole_pages(size), later_block_size);
    const std::span<char> block = blocks_.emplace_back(map_block(usable + huge_page_size));
    madvise(block.data(), block.size(), MADV_HUGEPAGE);
    const auto address = reinterpret_cast<uintptr_t>(block.data());
    next_ = end_ = block.data() + (whole_pages(address) - address);
    block_end_ = next_ + usable;
  }
  end_ += whole_pages(size - static_cast<size_t>(end_ - next_));
  // This changes no byte, so it is harmless even if the arena is gone by then. Linux before 5.14 refuses it.
  if (helpers_ != nullptr && end_ < block_end_)
    helpers_->soon([page = end_] { madvise(page, huge_page_size, MADV_POPULATE_WRITE); });
}

#endif

}  // namespace kilter
