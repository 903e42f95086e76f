#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace kilter {

/// Threads that work ahead of the main one. A result must never depend on whether a task has run: tasks only fill
/// a `Memo` or `Lazy` that the main thread would otherwise fill itself.
class Workers {
 public:
  /// `count` threads beside the caller's. With none, tasks given to `soon` and `when_idle` are dropped.
  explicit Workers(unsigned count);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  /// One fewer than the cores that this process may use, or than `KILTER_THREADS`.
  static unsigned default_count();

  /// Runs before everything queued so far, which suits a depth-first walk.
  void soon(std::function<void()> task);
  /// Runs after everything else.
  void when_idle(std::function<void()> task);
  /// Calls `task` with each index below `count`, on the caller's thread and any free worker, and waits for all.
  void for_each(size_t count, const std::function<void(size_t)>& task);
  /// Runs the next task given to `soon` on the caller's thread. False if there is none.
  bool help();
  [[nodiscard]] bool any() const { return !threads_.empty(); }
  /// Drops the queued tasks and waits for the running ones. Call it before destroying what tasks refer to.
  void drain();

 private:
  void work();
  void run_next(std::unique_lock<std::mutex>& lock);
  void enqueue(std::function<void()> task, bool urgent);

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable is_idle_;
  std::deque<std::function<void()>> tasks_;
  size_t urgent_count_ = 0;  // how many at the front were given to `soon`
  unsigned running_ = 0;
  bool draining_ = false;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace kilter
