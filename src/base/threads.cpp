#include "base/threads.hpp"

#include <sched.h>

#include <cstdlib>
#include <initializer_list>
#include <thread>

namespace gpupc {
namespace {

int first_defined(std::initializer_list<const char *> variables, int otherwise) {
  for (const char *variable : variables) {
    if (const char *value = std::getenv(variable)) return static_cast<int>(std::strtol(value, nullptr, 10));
  }
  return otherwise;
}

int count_threads() {
  constexpr int useful = 16;  // the work is bound by memory, which more threads do not speed up
  int cores = static_cast<int>(std::thread::hardware_concurrency()) / node_place().size;
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = std::min(cores, CPU_COUNT(&allowed));
#endif
  return std::max(1, std::min({cores, useful, first_defined({"OMP_NUM_THREADS"}, useful)}));
}

}  // namespace

// A communicator would tell too, but a PC under block Jacobi has only its own rank to ask.
NodePlace node_place() {
  return {first_defined({"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK",
                         "PALS_LOCAL_RANKID", "SLURM_LOCALID"},
                        -1),
          std::max(1, first_defined({"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "MV2_COMM_WORLD_LOCAL_SIZE",
                                     "PALS_LOCAL_SIZE", "SLURM_STEP_TASKS_PER_NODE"},
                                    1))};
}

int host_threads() {
  static const int threads = count_threads();
  return threads;
}

ThreadPool &host_pool() {
  // Never destroyed: a program may still read a vector while it exits, and a forked process has no threads to join.
  static ThreadPool *const pool = new ThreadPool(host_threads() - 1);
  return *pool;
}

}  // namespace gpupc
