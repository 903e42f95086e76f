#pragma once

#include <array>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "support/hash.h"

namespace kilter {

/// A value that the first thread to ask for computes, while any others wait.
template <typename T>
class Lazy {
 public:
  template <typename Compute>
  const T& get(Compute&& compute) const {
    std::call_once(once_, [&] { value_.emplace(std::forward<Compute>(compute)()); });
    return *value_;  // NOLINT(bugprone-unchecked-optional-access): call_once has filled it
  }

 private:
  mutable std::once_flag once_;
  mutable std::optional<T> value_;
};

/// Facts by key, each computed once and shared between threads. References stay valid as long as the memo does.
template <typename T>
class Memo {
 public:
  template <typename Compute>
  const T& get(std::string_view key, Compute&& compute) const {
    return slot(key).get(std::forward<Compute>(compute));
  }

 private:
  struct Shard {
    std::mutex mutex;
    std::unordered_map<std::string, Lazy<T>, TextHash, std::equal_to<>> slots;
  };

  const Lazy<T>& slot(std::string_view key) const {
    Shard& shard = shards_[hash_text(key) >> 60U];
    const std::scoped_lock lock(shard.mutex);
    const auto found = shard.slots.find(key);
    return found != shard.slots.end() ? found->second : shard.slots[std::string(key)];
  }

  mutable std::array<Shard, 16> shards_;
};

}  // namespace kilter
