#pragma once
#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace gpupc {

// Threads that help their caller with the parts of a loop. Each part goes to whichever thread is free, and a thread
// that waits gives up its core.
//
// OpenMP does neither. Its loops need every thread, and its threads spin. When the system wakes two of them on one
// core, each loop takes two time slices, which makes a set-up over 100 ms longer. A pool whose threads sleep between
// loops has no such stalls, but waking them makes every set-up slower.
class ThreadPool {
 public:
  using Task = std::function<void(int part)>;

  explicit ThreadPool(int helpers);
  ~ThreadPool();

  // Calls task(part) once for each part in [0, parts), and then throws one of their exceptions, if there were any.
  // Parts may run one after another. They all run on the caller's thread if the pool is in use, as within a part.
  void run(int parts, const Task &task);

 private:
  bool run_next_part();
  void help();
  void dismiss();

  // The current loop. The first two stay as they are while any part is unfinished.
  const Task *task_ = nullptr;
  int parts_ = 0;
  std::atomic<int> unclaimed_{0}, unfinished_{0};
  std::atomic<bool> in_use_{false}, dismissed_{false};

  std::mutex mutex_;  // for the failure, and for falling asleep
  std::exception_ptr failure_;
  std::condition_variable wake_up_;
  std::vector<std::thread> helpers_;
};

}  // namespace gpupc
