#include "linalg/blocking.hpp"

#include "base/error.hpp"
#include "base/phase.hpp"

namespace gpupc {
namespace {

void gather_blocks(const Matrix &scalars, const Matrix &blocks) {
  Kernel &kernel = blocks.device().kernel("linalg/blocking", blocks.config(), "gather_blocks");
  const int rows = scalars.pattern->rows();
  kernel.launch(kernel.cover(rows), rows, scalars.pattern->on_device().arguments(), scalars.values,
                blocks.pattern->on_device().arguments(), blocks.values);
}

}  // namespace

void require_block_size(int block_size) {
  if (block_size <= largest_block_size) return;
  throw Error(Cause::unsupported, concat("The block size is ", block_size, ", but the limit is ", largest_block_size,
                                         ". Use a matrix with smaller blocks, or none"));
}

Matrix with_block_size(const Matrix &matrix, int block_size) {
  require_block_size(block_size);
  const BlockShape block = BlockShape::square(block_size);
  if (matrix.block == block) return matrix;
  Matrix blocks = Matrix::allocate(matrix.pattern->in_blocks(block_size), block, matrix.values.field());
  blocks.stored = matrix.stored;
  const PhaseScope phase(Phase::pack);
  gather_blocks(matrix, blocks);
  return blocks;
}

}  // namespace gpupc
