#include "base/thread_pool.hpp"

#include <chrono>
#include <utility>

namespace gpupc {

ThreadPool::ThreadPool(int helpers) {
  try {
    for (int i = 0; i < helpers; ++i) helpers_.emplace_back([this] { help(); });
  } catch (...) {
    dismiss();
    throw;
  }
}

ThreadPool::~ThreadPool() { dismiss(); }

void ThreadPool::dismiss() {
  {
    const std::lock_guard lock(mutex_);
    dismissed_ = true;
  }
  wake_up_.notify_all();
  for (std::thread &helper : helpers_) helper.join();
}

void ThreadPool::run(int parts, const Task &task) {
  if (in_use_.exchange(true)) {
    for (int part = 0; part < parts; ++part) task(part);
    return;
  }
  task_ = &task;
  parts_ = parts;
  unfinished_ = parts;
  {
    const std::lock_guard lock(mutex_);
    unclaimed_ = parts;
  }
  wake_up_.notify_all();
  while (unfinished_ > 0) {
    if (!run_next_part()) std::this_thread::yield();
  }
  const std::exception_ptr failure = std::exchange(failure_, nullptr);
  in_use_ = false;
  if (failure) std::rethrow_exception(failure);
}

bool ThreadPool::run_next_part() {
  int unclaimed = unclaimed_;
  do {
    if (unclaimed == 0) return false;
  } while (!unclaimed_.compare_exchange_weak(unclaimed, unclaimed - 1));
  try {
    (*task_)(parts_ - unclaimed);
  } catch (...) {
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
  }
  --unfinished_;
  return true;
}

void ThreadPool::help() {
  using Clock = std::chrono::steady_clock;
  // Loops come in bursts, and many take less time than waking a thread does.
  constexpr std::chrono::milliseconds stay_awake{10};
  while (!dismissed_) {
    for (auto idle_since = Clock::now(); Clock::now() - idle_since < stay_awake;) {
      if (run_next_part()) {
        idle_since = Clock::now();
      } else {
        std::this_thread::yield();
      }
    }
    std::unique_lock lock(mutex_);
    if (unclaimed_ == 0 && !dismissed_) wake_up_.wait(lock);
  }
}

}  // namespace gpupc
