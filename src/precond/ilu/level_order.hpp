#pragma once
#include <optional>

#include "linalg/colouring.hpp"
#include "linalg/ordering.hpp"
#include "linalg/permutation.hpp"

namespace gpupc {

DeviceLevels upload(const Device &device, const LevelSets &levels);

// The numbering of the factors' rows: level by level, so that the rows of a level need only earlier levels.
class LevelOrder {
 public:
  // An empty `elimination_order` is the natural one. Without any, the levels are the colours of a multicolour order,
  // which is also the order of elimination.
  LevelOrder(const Device &device, const DeviceLevels &levels, std::optional<Indices> elimination_order);

  int rows() const { return level_start.back(); }
  int level_count() const { return static_cast<int>(level_start.size()) - 1; }
  bool levels_are_colours() const { return !elimination_order_; }
  // The caller's row that is eliminated at this step of the order that was asked for.
  int row_eliminated_at(int step) const;

  SharedPermutation numbering;
  std::vector<int> level_start;
  Buffer<int> device_level_start;

 private:
  std::optional<Indices> elimination_order_;
};

// A run of levels that one launch handles: a wide level, or narrow ones for a single work-group.
struct Stage {
  int first_level;
  int end_level;
  bool single_group;
};

// The most levels that one launch may take.
int most_levels_per_launch(const DeviceTraits &device);
// The launches for a kernel that gives each row `lanes` work-items.
std::vector<Stage> plan_stages(const LevelOrder &order, const DeviceTraits &device, int lanes);
Grid grid_for(const Stage &stage, const LevelOrder &order, const DeviceTraits &device, const Kernel &kernel, int lanes);

}  // namespace gpupc
