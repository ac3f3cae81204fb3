#include "precond/ilu/level_order.hpp"

#include <climits>

#include "device/tuning.hpp"

namespace gpupc {

DeviceLevels upload(const Device &device, const LevelSets &levels) {
  return {std::make_shared<Permutation>(device, levels.order, levels.inverse_order), levels.start};
}

LevelOrder::LevelOrder(const Device &device, const DeviceLevels &levels, std::optional<Indices> elimination_order)
    : numbering(levels.numbering),
      level_start(levels.start),
      device_level_start(device.upload(levels.start)),
      elimination_order_(std::move(elimination_order)) {}

int LevelOrder::row_eliminated_at(int step) const {
  if (levels_are_colours()) return numbering->order()[step];
  return elimination_order_->empty() ? step : (*elimination_order_)[step];
}

int most_levels_per_launch(const DeviceTraits &device) {
  return device.watchdog ? tuning::levels_per_launch_under_watchdog : INT_MAX;
}

std::vector<Stage> plan_stages(const LevelOrder &order, const DeviceTraits &device, int lanes) {
  const int widest = device.gpu ? tuning::gpu_passes_per_launch * device.group_size : tuning::cpu_items_per_launch;
  std::vector<Stage> plan;
  for (int level = 0; level < order.level_count(); ++level) {
    const bool narrow = std::int64_t{lanes} * (order.level_start[level + 1] - order.level_start[level]) <= widest;
    const bool last_has_room =
        !plan.empty() && plan.back().single_group && level - plan.back().first_level < most_levels_per_launch(device);
    if (narrow && last_has_room) {
      ++plan.back().end_level;
    } else {
      plan.push_back({level, level + 1, narrow});
    }
  }
  return plan;
}

Grid grid_for(const Stage &stage, const LevelOrder &order, const DeviceTraits &device, const Kernel &kernel,
              int lanes) {
  if (stage.single_group) return {1, device.gpu ? kernel.group_size() : lanes};
  const std::size_t rows = order.level_start[stage.end_level] - order.level_start[stage.first_level];
  return kernel.cover(rows * lanes);
}

}  // namespace gpupc
