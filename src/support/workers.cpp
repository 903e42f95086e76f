#include "support/workers.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <memory>

#include "support/text.h"

namespace kilter {

Workers::Workers(unsigned count) {
  for (unsigned i = 0; i < count; ++i) threads_.emplace_back([this] { work(); });
}

Workers::~Workers() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  has_work_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

unsigned Workers::default_count() {
  // The interpreter is sequential, so it cannot keep more threads than this busy.
  constexpr long long most_threads = 8;
  cpu_set_t cores;
  long long threads = sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : most_threads;
  if (const char* setting = std::getenv("KILTER_THREADS")) threads = parse_integer(setting).value_or(threads);
  return static_cast<unsigned>(std::clamp(threads, 1LL, most_threads) - 1);
}

void Workers::soon(std::function<void()> task) { enqueue(std::move(task), true); }

void Workers::when_idle(std::function<void()> task) { enqueue(std::move(task), false); }

void Workers::enqueue(std::function<void()> task, bool urgent) {
  if (threads_.empty()) return;
  {
    const std::scoped_lock lock(mutex_);
    if (draining_) return;
    tasks_.insert(urgent ? tasks_.begin() : tasks_.end(), std::move(task));
    if (urgent) ++urgent_count_;
  }
  has_work_.notify_one();
}

void Workers::for_each(size_t count, const std::function<void(size_t)>& task) {
  struct Progress {
    std::atomic<size_t> next = 0;
    std::atomic<size_t> done = 0;
  };
  // A worker may start after the last index is taken. It then touches nothing but `progress`.
  const auto progress = std::make_shared<Progress>();
  const auto take_share = [progress, count, &task] {
    for (size_t index = progress->next++; index < count; index = progress->next++) {
      task(index);
      if (++progress->done == count) progress->done.notify_all();
    }
  };
  for (size_t i = 1; i < count && i <= threads_.size(); ++i) soon(take_share);
  take_share();
  for (size_t done = progress->done; done < count; done = progress->done) progress->done.wait(done);
}

void Workers::drain() {
  std::unique_lock lock(mutex_);
  draining_ = true;
  tasks_.clear();
  urgent_count_ = 0;
  is_idle_.wait(lock, [this] { return running_ == 0; });
  draining_ = false;
}

void Workers::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    has_work_.wait(lock, [this] { return stopping_ || !tasks_.empty(); });
    if (stopping_) return;
    run_next(lock);
  }
}

bool Workers::help() {
  std::unique_lock lock(mutex_);
  if (urgent_count_ == 0) return false;
  run_next(lock);
  return true;
}

void Workers::run_next(std::unique_lock<std::mutex>& lock) {
  const std::function<void()> task = std::move(tasks_.front());
  tasks_.pop_front();
  if (urgent_count_ > 0) --urgent_count_;
  ++running_;
  lock.unlock();
  task();
  lock.lock();
  if (--running_ == 0) is_idle_.notify_all();
}

}  // namespace kilter
