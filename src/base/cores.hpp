// How many of a node's cores belong to this process.
#pragma once
#include <filesystem>
#include <optional>
#include <string>

namespace gpupc {

// Where this process stands among the ranks of its node.
struct NodePlace {
  int rank = 0;
  std::optional<int> ranks = {};
};
// As the launcher tells it, if it does.
std::optional<NodePlace> node_place();

struct CoreLimits {
  int of_node = 1;
  int of_launcher = 1;               // in its affinity mask, which the node's ranks share
  int of_process = 1;                // in its own
  int ranks = 1;                     // on the node
  std::optional<double> quota = {};  // the processor time that those ranks may use together, in cores
  std::optional<int> omp_num_threads = {};
};
CoreLimits own_core_limits();

// The least CPU quota of this process's control groups and their ancestors, in cores. Linux shows them under `root`.
std::optional<double> cpu_quota(const std::filesystem::path &root = "/");

struct ThreadCount {
  int count = 1;
  std::string why_not_more = {};  // empty if more would not help
};
ThreadCount threads_within(const CoreLimits &limits);

}  // namespace gpupc
