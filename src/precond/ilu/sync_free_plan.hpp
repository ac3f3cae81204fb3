// The host's share of the sync-free triangular solve, in which one launch does all levels and rows wait for those that
// they need. See solve_sync_free in kernels/precond/ilu/level_solver.cl.
#pragma once
#include "linalg/host_pattern.hpp"
#include "precond/ilu/level_order.hpp"

namespace gpupc {

// Rows of one level that a work-group solves together. They end where the next chunk starts.
struct Chunk {
  int first_row;
  int lanes_per_row;
};

// The lanes for a row of this length, at most `group_size`.
int lanes_for_row(double length, int block_size, int group_size);

// The chunks of a triangle, and one more that marks their end.
std::vector<Chunk> plan_chunks(RowOffsets triangle, const LevelOrder &order, int block_size, int group_size);

// How many work-groups are sure to be on the device at once, if each takes `local_bytes`. More would wait for each
// other in vain.
std::size_t resident_groups(const DeviceTraits &device, const KernelConfig &config, std::size_t local_bytes);

}  // namespace gpupc
