#include "precond/ilu/tiles.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/phase.hpp"
#include "device/tuning.hpp"
#include "precond/ilu/entry_limit.hpp"

namespace gpupc {

Tiles::Layout Tiles::lay_out(const Factors &factors, int size) {
  const PhaseScope phase(Phase::analysis);
  const Device &device = factors.device();
  const LevelOrder &order = *factors.order;
  const int rows = order.rows(), per_tile = size / factors.block_size();
  const std::int64_t entries = std::int64_t{rows} * (per_tile - 1);
  if (entries > entry_limit(device, factors.config())) {
    refuse_pattern(concat("The tile size ", size), entries, device, factors.config());
  }
  Indices members(rows);
  for (int step = 0; step < rows; ++step)
    members[step] = order.numbering->inverse_order()[order.row_eliminated_at(step)];
  for (std::int64_t first = 0; first < rows; first += per_tile) {
    std::sort(members.begin() + first, members.begin() + std::min<std::int64_t>(first + per_tile, rows));
  }
  const Indices position = inverse_permutation(members);
  const auto earlier_in_tile = [&](int row, const auto &emit) {
    for (int other = position[row] / per_tile * per_tile; other < position[row]; ++other) emit(members[other]);
  };
  return {factors.order, size, device.upload(members),
          Pattern::upload(device, build_pattern(rows, rows, earlier_in_tile))};
}

Matrix Tiles::invert_tiles(const Matrix &triangle) const {
  const Device &device = triangle.device();
  const int rows = triangle.pattern->rows(), size = layout_->size;
  const std::size_t per_tile = size / triangle.block.rows, tiles = (rows + per_tile - 1) / per_tile;
  const std::size_t groups = std::min(tiles, tuning::tile_groups_per_unit * device.traits().compute_units);
  Matrix inverse = Matrix::allocate(layout_->pattern, triangle.block, triangle.values.field());
  const Scalars scratch = device.allocate_scalars(triangle.values.field(), 2 * groups * size * size);
  Kernel &kernel = device.kernel("precond/ilu/tiles", triangle.config(), "invert_tiles");
  kernel.launch({groups, kernel.group_size()}, rows, size, layout_->members, triangle.arguments(),
                inverse.pattern->on_device().start, inverse.values, scratch);
  return inverse;
}

Triangles Tiles::invert(const Factors &factors, int size) {
  if (!layout_ || layout_->order != factors.order || layout_->size != size) {
    layout_.reset();
    layout_ = lay_out(factors, size);
  }
  const PhaseScope phase(Phase::invert);
  return factors.triangles.map([&](const Matrix &triangle) { return invert_tiles(triangle); });
}

}  // namespace gpupc
