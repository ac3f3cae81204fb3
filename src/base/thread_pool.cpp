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
  if (!start(foreground_, parts, task)) {
    for (int part = 0; part < parts; ++part) task(part);
  } else if (const std::exception_ptr failure = complete(foreground_)) {
    std::rethrow_exception(failure);
  }
}

ThreadPool::Background::Background(ThreadPool &pool, int parts, Task task)
    : pool_(pool), parts_(parts), task_(std::move(task)), is_under_way_(pool.start(pool.background_, parts, task_)) {}

ThreadPool::Background::~Background() {
  if (!is_under_way_) return;
  Loop &loop = pool_.background_;
  loop.unfinished -= loop.unclaimed.exchange(0);
  pool_.complete(loop);
}

void ThreadPool::Background::finish() {
  if (!std::exchange(is_under_way_, false)) return pool_.run(parts_, task_);
  if (const std::exception_ptr failure = pool_.complete(pool_.background_)) std::rethrow_exception(failure);
}

bool ThreadPool::start(Loop &loop, int parts, const Task &task) {
  if (loop.in_use.exchange(true)) return false;
  loop.task = &task;
  loop.parts = parts;
  loop.unfinished = parts;
  {
    const std::lock_guard lock(mutex_);
    loop.unclaimed = parts;
  }
  wake_up_.notify_all();
  return true;
}

std::exception_ptr ThreadPool::complete(Loop &loop) {
  while (loop.unfinished > 0) {
    if (!run_next_part(loop)) std::this_thread::yield();
  }
  std::exception_ptr failure = std::exchange(loop.failure, nullptr);
  loop.in_use = false;
  return failure;
}

bool ThreadPool::run_next_part(Loop &loop) {
  int unclaimed = loop.unclaimed;
  do {
    if (unclaimed == 0) return false;
  } while (!loop.unclaimed.compare_exchange_weak(unclaimed, unclaimed - 1));
  try {
    (*loop.task)(loop.parts - unclaimed);
  } catch (...) {
    const std::lock_guard lock(mutex_);
    loop.failure = std::current_exception();
  }
  --loop.unfinished;
  return true;
}

void ThreadPool::help() {
  using Clock = std::chrono::steady_clock;
  // Loops come in bursts, and many take less time than waking a thread does.
  constexpr std::chrono::milliseconds stay_awake{10};
  while (!dismissed_) {
    for (auto idle_since = Clock::now(); Clock::now() - idle_since < stay_awake;) {
      if (run_next_part(foreground_) || run_next_part(background_)) {
        idle_since = Clock::now();
      } else {
        std::this_thread::yield();
      }
    }
    std::unique_lock lock(mutex_);
    if (foreground_.unclaimed == 0 && background_.unclaimed == 0 && !dismissed_) wake_up_.wait(lock);
  }
}

}  // namespace gpupc
