#include "precond/diagonal_halves.hpp"

namespace gpupc {

DiagonalHalves::DiagonalHalves(const Device &device, const Scalars &inverse_diagonal, int block_size,
                               DiagonalSplit split, const SharedPermutation &numbering)
    : left_(device), right_(device) {
  const KernelConfig config{inverse_diagonal.field(), BlockShape::square(block_size)};
  const auto rows = static_cast<int>(inverse_diagonal.bytes() / config.block_bytes());
  Scalars left, right;
  device.reserve_blocks(left, config, rows);
  device.reserve_blocks(right, config, rows);
  Kernel &kernel = device.kernel("precond/diagonal_halves", config, "split_diagonal");
  kernel.launch(kernel.cover(rows), rows, inverse_diagonal, split == DiagonalSplit::square_roots, left, right);
  left_.set_up(left, block_size, numbering);
  right_.set_up(right, block_size, numbering);
}

}  // namespace gpupc
