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

  // A loop that the helpers work on while its caller does something else, and while they have no part of a `run`.
  // They take one such loop at a time. Any other waits for its `finish`.
  class Background {
   public:
    Background(ThreadPool &pool, int parts, Task task);
    // Drops the parts that have not begun.
    ~Background();
    Background(const Background &) = delete;
    Background &operator=(const Background &) = delete;

    // Does what is left, as `run` would. Call it once.
    void finish();

   private:
    ThreadPool &pool_;
    int parts_;
    Task task_;
    bool is_under_way_;
  };

 private:
  struct Loop {
    // These two stay as they are while any part is unfinished.
    const Task *task = nullptr;
    int parts = 0;
    std::atomic<int> unclaimed{0}, unfinished{0};
    std::atomic<bool> in_use{false};
    std::exception_ptr failure;
  };

  // False if the loop is in use.
  bool start(Loop &loop, int parts, const Task &task);
  // Returns its failure, or null.
  std::exception_ptr complete(Loop &loop);
  bool run_next_part(Loop &loop);
  void help();
  void dismiss();

  Loop foreground_, background_;
  std::atomic<bool> dismissed_{false};

  std::mutex mutex_;  // for the failures, and for falling asleep
  std::condition_variable wake_up_;
  std::vector<std::thread> helpers_;
};

}  // namespace gpupc
