// Which ranks form a group.
#pragma once
#include <cstdint>
#include <vector>

namespace gpupc {

// What a rank brings.
struct Claim {
  std::int64_t device;  // the same for the ranks of a node that would open the same one
  std::int64_t most_ranks;
  std::int64_t largest_buffer;
  std::int64_t rows, entries, bytes;  // of its part of the matrix
};

// For each rank, the number of its group. Groups are numbered in the order of their first ranks. A device gets another
// group where the last would pass a limit.
std::vector<int> deal_into_groups(const std::vector<Claim> &claims);

}  // namespace gpupc
