// All that passes from a factorizer to a triangular solver.
#pragma once
#include "linalg/matrix.hpp"
#include "precond/ilu/level_order.hpp"

namespace gpupc {

// The patterns of two strictly lower triangles. For a symmetric pattern they are the same.
struct TrianglePatterns {
  SharedPattern lower;
  SharedPattern upper_transposed;

  bool symmetric() const { return lower == upper_transposed; }
  std::int64_t entries() const { return std::int64_t{lower->entries()} + upper_transposed->entries(); }
  bool operator==(const TrianglePatterns &other) const {
    return lower == other.lower && upper_transposed == other.upper_transposed;
  }
};

// The strict triangles L and U, or the like for their inverses. U is kept as its transpose, so that one code serves
// both, and a symmetric pair is one matrix.
struct Triangles {
  Matrix lower;
  std::optional<Matrix> distinct_upper_transposed;

  bool symmetric() const { return !distinct_upper_transposed; }
  const Matrix &upper_transposed() const { return symmetric() ? lower : *distinct_upper_transposed; }
  TrianglePatterns patterns() const { return {lower.pattern, upper_transposed().pattern}; }
  // Those of the transposed matrix.
  Triangles transposed() const { return symmetric() ? *this : Triangles{upper_transposed(), lower}; }

  // The triangles that function(triangle) makes of each distinct one.
  template <class Function>
  Triangles map(const Function &function) const {
    Triangles result{function(lower), std::nullopt};
    if (!symmetric()) result.distinct_upper_transposed = function(upper_transposed());
    return result;
  }
};

// A ~ (I + L) D (I + U), with the rows and columns numbered by level.
struct Factors {
  std::shared_ptr<const LevelOrder> order;
  Triangles triangles;
  Scalars diagonal;
  Scalars inverse_diagonal;
  // For each level, and after the last: the entries of the distinct triangles in the columns of the earlier levels.
  std::vector<double> entries_before_level = {};

  const Device &device() const { return triangles.lower.device(); }
  KernelConfig config() const { return triangles.lower.config(); }
  int rows() const { return order->rows(); }
  int block_size() const { return triangles.lower.block.rows; }
  // Once there are triangles.
  void allocate_diagonals() {
    device().reserve_blocks(diagonal, config(), rows());
    device().reserve_blocks(inverse_diagonal, config(), rows());
  }
};

}  // namespace gpupc
