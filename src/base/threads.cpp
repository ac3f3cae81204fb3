#include "base/threads.hpp"

namespace gpupc {
namespace {

ThreadCount &thread_count() {
  static auto *const threads = new ThreadCount(threads_within(own_core_limits()));  // never destroyed, like the pool
  return *threads;
}

}  // namespace

const ThreadCount &host_threads() { return thread_count(); }

void forbid_threads(const std::string &reason) {
  if (thread_count().count > 1) thread_count() = {1, reason};
}

ThreadPool &host_pool() {
  // Never destroyed: a program may still read a vector while it exits, and a forked process has no threads to join.
  static ThreadPool *const pool = new ThreadPool(host_threads().count - 1);
  return *pool;
}

}  // namespace gpupc
