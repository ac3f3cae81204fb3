#include "base/cores.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "base/error.hpp"

namespace gpupc {
namespace {

using Path = std::filesystem::path;

std::optional<int> first_defined(std::initializer_list<const char *> variables) {
  for (const char *variable : variables) {
    if (const char *value = std::getenv(variable)) return static_cast<int>(std::strtol(value, nullptr, 10));
  }
  return std::nullopt;
}

std::optional<int> cores_in_mask(pid_t process) {
  cpu_set_t allowed;
  if (sched_getaffinity(process, sizeof allowed, &allowed) != 0) return std::nullopt;
  return CPU_COUNT(&allowed);
}

// Version 2 has the time and its period in one file, and version 1 in two. No quota is "max" or -1.
std::optional<double> quota_of_group(const Path &group) {
  double time = 0, period = 0;
  if (!(std::ifstream(group / "cpu.max") >> time >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> time;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return time > 0 && period > 0 ? std::optional(time / period) : std::nullopt;
}

}  // namespace

// A communicator would tell too, but a PC under block Jacobi has only its own rank to ask.
std::optional<NodePlace> node_place() {
  const std::optional<int> rank = first_defined({"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                                 "MV2_COMM_WORLD_LOCAL_RANK", "PALS_LOCAL_RANKID", "SLURM_LOCALID"});
  const std::optional<int> ranks =
      first_defined({"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "MV2_COMM_WORLD_LOCAL_SIZE", "PALS_LOCAL_SIZE",
                     "SLURM_STEP_TASKS_PER_NODE"});
  if (!rank || *rank < 0) return std::nullopt;
  // Slurm gives the first node's count, which may be less than this one's.
  return NodePlace{*rank, ranks > *rank ? ranks : std::nullopt};
}

std::optional<double> cpu_quota(const Path &root) {
  std::optional<double> least;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, name;
       std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, name);) {
    for (Path group = Path(name).relative_path();; group = group.parent_path()) {
      const std::optional<double> quota = quota_of_group(root / "sys/fs/cgroup" / controllers / group);
      if (quota && (!least || *quota < *least)) least = quota;
      if (group.empty()) break;
    }
  }
  return least;
}

CoreLimits own_core_limits() {
  CoreLimits limits;
  limits.of_node = static_cast<int>(std::thread::hardware_concurrency());
  limits.of_process = cores_in_mask(0).value_or(limits.of_node);
  limits.of_launcher = std::max(limits.of_process, cores_in_mask(getppid()).value_or(0));
  limits.ranks = node_place().value_or(NodePlace()).ranks.value_or(1);
  limits.quota = cpu_quota();
  limits.omp_num_threads = first_defined({"OMP_NUM_THREADS"});
  return limits;
}

ThreadCount threads_within(const CoreLimits &limits) {
  constexpr int useful = 16;  // the work is bound by memory, which more threads do not speed up
  ThreadCount threads{useful};
  const auto lower_to = [&](int count, const auto &...reason) {
    if (std::max(count, 1) < threads.count) threads = {std::max(count, 1), concat(reason...)};
  };
  if (limits.ranks > 1) {
    lower_to(limits.of_launcher / limits.ranks, limits.ranks, " ranks share ", limits.of_launcher, " cores");
  }
  lower_to(limits.of_node, "the node has no more cores");
  lower_to(limits.of_process, "the process is bound to ", limits.of_process, " of the node's ", limits.of_node,
           " cores; use mpiexec --bind-to none, and unset OMP_PROC_BIND");
  if (limits.quota) {
    lower_to(static_cast<int>(*limits.quota / limits.ranks), "the control group's CPU quota is ", *limits.quota);
  }
  if (limits.omp_num_threads) lower_to(*limits.omp_num_threads, "OMP_NUM_THREADS is ", *limits.omp_num_threads);
  return threads;
}

}  // namespace gpupc
