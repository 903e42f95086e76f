#pragma once

#include <cstddef>
#include <new>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace kilter {

class Workers;

/// Memory that is handed out by moving a pointer and returned all at once. For one thread at a time.
class Arena {
 public:
  /// Any `helpers` have the kernel clear each page shortly before it is needed.
  explicit Arena(Workers* helpers = nullptr) : helpers_(helpers) {}
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  /// Zeroed bytes, aligned to 8.
  void* allocate(size_t size) {
    size = (size + 7) & ~size_t{7};
    if (std::cmp_greater(size, end_ - next_)) grow(size);
    return std::exchange(next_, next_ + size);
  }

  template <typename T>
  T* allocate_array(size_t count) {
    static_assert(std::is_trivially_destructible_v<T>);
    return static_cast<T*>(allocate(count * sizeof(T)));
  }

  template <typename T, typename... Arguments>
  T* make(Arguments&&... arguments) {
    return new (allocate_array<T>(1)) T{std::forward<Arguments>(arguments)...};
  }

 private:
  void grow(size_t size);

  Workers* helpers_;
  char* next_ = nullptr;
  char* end_ = nullptr;  // of the pages in use
  char* block_end_ = nullptr;
  std::vector<std::span<char>> blocks_;
};

}  // namespace kilter
