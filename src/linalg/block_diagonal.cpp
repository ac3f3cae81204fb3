#include "linalg/block_diagonal.hpp"

#include "base/phase.hpp"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "linalg/block_diagonal";

}  // namespace

void BlockDiagonal::set_up(const Scalars &blocks, int block_size, const SharedPermutation &numbering,
                           const Packing &packing) {
  const PhaseScope phase(Phase::pack);
  const KernelConfig given{blocks.field(), BlockShape::square(block_size)};
  config_ = given.stored_in(packing.precision);
  block_rows_ = static_cast<int>(blocks.bytes() / given.block_bytes());
  device_.reserve_blocks(packed_, config_, block_rows_);
  Kernel &kernel = device_.kernel(kernel_file, config_, "pack_block_diagonal");
  kernel.launch(kernel.cover(block_rows_), block_rows_, blocks, device_inverse_order(numbering), packed_,
                packing.status);
}

void BlockDiagonal::do_apply(const Vector &x, const Vector &y, Transpose transpose) {
  do_apply_add(Vector(), 1, x, y, transpose);
}

void BlockDiagonal::do_apply_add(const Vector &base, double scale, const Vector &x, const Vector &y,
                                 Transpose transpose) {
  Kernel &kernel =
      device_.kernel(kernel_file, config_.with_right_hand_sides(x.right_hand_sides()), "multiply_block_diagonal");
  kernel.launch(kernel.cover(block_rows_), block_rows_, packed_, transpose == Transpose::yes, base.values(), scale,
                x.values(), y.values());
}

Shape BlockDiagonal::shape() const { return {block_rows_ * config_.block.rows, block_rows_ * config_.block.columns}; }

Cost BlockDiagonal::cost() const {
  return {2.0 * block_rows_ * static_cast<double>(config_.block.scalars()),
          packed_.bytes() + 2 * config_.row_bytes() * block_rows_, 1};
}

}  // namespace gpupc
