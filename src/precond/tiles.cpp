#include "precond/tiles.hpp"

#include "opencl/error.hpp"
#include "opencl/phase.hpp"

namespace gpupc {

Tiles::Tiles(const Analysis &analysis, int size) : analysis_(analysis), size_(size) {
  const PhaseScope phase(Phase::analysis);
  const int rows = analysis.rows(), per_tile = size / analysis.variant.block_size;
  const std::int64_t entries = std::int64_t{rows} * (per_tile - 1);
  if (entries > entry_limit(analysis.device, analysis.variant)) {
    refuse_pattern(text("The tile size ", size), entries, analysis.device, analysis.variant);
  }
  Indices members(rows);
  for (int position = 0; position < rows; ++position) {
    members[position] = analysis.levels.rank[analysis.sequence.empty() ? position : analysis.sequence[position]];
  }
  for (auto first = members.begin(); first != members.end();) {
    const auto last = first + std::min<std::ptrdiff_t>(per_tile, members.end() - first);
    std::sort(std::exchange(first, last), last);
  }
  const Indices position = inverse_permutation(members);
  const auto earlier_in_tile = [&](int row, const auto &emit) {
    for (int other = position[row] / per_tile * per_tile; other < position[row]; ++other) emit(members[other]);
  };
  pattern_ = TrianglePattern::of(analysis.device, build_pattern(rows, earlier_in_tile));
  members_ = analysis.device.upload(members);
}

Triangles Tiles::invert(const Triangles &factors) const {
  const PhaseScope phase(Phase::invert);
  const Device &device = analysis_.device;
  Triangles inverses = Triangles::allocate(analysis_, {pattern_, pattern_}, factors.symmetric());
  const std::size_t per_tile = size_ / analysis_.variant.block_size;
  const std::size_t groups =
      std::min((analysis_.rows() + per_tile - 1) / per_tile, std::size_t{4} * device.traits().compute_units);
  const Buffer scratch = device.allocate(2 * groups * size_ * size_ * analysis_.variant.scalar_bytes());
  Kernel &kernel = analysis_.setup_kernel("invert_tiles");
  for (const auto side : factors.sides()) {
    kernel(Grid{groups, kernel.group_size()}, analysis_.rows(), size_, members_, (factors.*side).matrix().arguments(),
           pattern_.rows->device.start, (inverses.*side).values, scratch);
  }
  return inverses;
}

}  // namespace gpupc
