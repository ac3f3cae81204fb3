#include "precond/ilu/sync_free_plan.hpp"

#include <algorithm>

#include "base/powers_of_two.hpp"
#include "device/tuning.hpp"
#include "precond/ilu/level_solver.h"

namespace gpupc {

int lanes_for_row(double length, int block_size, int group_size) {
  return ceil_power_of_two(length / SYNC_FREE_ENTRIES_HELD(block_size), group_size);
}

std::vector<Chunk> plan_chunks(RowOffsets triangle, const LevelOrder &order, int block_size, int group_size) {
  std::vector<std::vector<Chunk>> parts(part_count(triangle.rows, rows_per_thread));
  for_each_part(static_cast<int>(parts.size()), triangle.rows, [&](int part, int begin, int end) {
    std::vector<Chunk> own;
    for (int row = begin; row < end;) {
      const int level_end = *std::upper_bound(order.level_start.begin(), order.level_start.end(), row);
      // A chunk takes rows for as long as each can have the lanes that its longest needs.
      Chunk chunk{row, 1};
      for (; row < std::min(end, level_end); ++row) {
        const int lanes = std::max(chunk.lanes_per_row, lanes_for_row(triangle.length(row), block_size, group_size));
        if (lanes * (row - chunk.first_row + 1) > group_size) break;
        chunk.lanes_per_row = lanes;
      }
      own.push_back(chunk);
    }
    parts[part] = std::move(own);
  });
  std::vector<Chunk> chunks;
  for (const std::vector<Chunk> &own : parts) chunks.insert(chunks.end(), own.begin(), own.end());
  chunks.push_back({triangle.rows, 1});
  return chunks;
}

std::size_t resident_groups(const DeviceTraits &device, const KernelConfig &config, std::size_t local_bytes) {
  const std::size_t item_bytes = config.stored_in(Precision::fp64).block_bytes() + 3 * config.row_bytes();
  const bool light = config.right_hand_sides == 1 && item_bytes <= tuning::light_sync_free_item_bytes;
  const std::size_t by_registers = light ? tuning::light_sync_free_groups_per_unit : tuning::sync_free_groups_per_unit;
  constexpr std::size_t drivers_share = 1024;  // of local memory, for each group, on NVIDIA's cards from the A100 on
  const std::size_t by_local_memory = device.local_memory / (local_bytes + drivers_share);
  return std::clamp<std::size_t>(by_local_memory, 1, by_registers) * device.compute_units;
}

}  // namespace gpupc
