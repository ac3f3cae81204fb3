#pragma once
#include "linalg/block_diagonal.hpp"
#include "precond/preconditioner.hpp"

namespace gpupc {

enum class DiagonalSplit {
  all_right,    // the left half is the identity
  square_roots  // of each definite block, so that for a symmetric one the halves are each other's transpose
};

// An inverse block diagonal as the product of a right and a left half.
class DiagonalHalves {
 public:
  DiagonalHalves(const Device &device, const Scalars &inverse_diagonal, int block_size, DiagonalSplit split,
                 const SharedPermutation &numbering = {});

  // x may be y.
  void apply(Half half, const Vector &x, const Vector &y) { (half == Half::left ? left_ : right_).apply(x, y); }

 private:
  BlockDiagonal left_, right_;
};

}  // namespace gpupc
