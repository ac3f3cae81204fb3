#pragma once
#include "linalg/matching.hpp"
#include "linalg/matrix.hpp"
#include "linalg/vector.hpp"

namespace gpupc {

// Whether a diagonal entry is missing, zero, or so many times smaller than others; for blocks, whether a diagonal block
// has a row or a column of zeros. kernels/precond/rearrangement.cl has the measures.
bool has_weak_diagonal(const Matrix &a, double most_ratio);

// Of the scalars of a finite matrix that stores all its entries.
std::variant<Matching, UnmatchedRow> match_scalars(const Matrix &a);

// Turns A into the scalar matrix B = R A C Q, where R and C are a matching's scales and Q brings its entries onto the
// diagonal. It is for one pattern, on which the matrices store all their entries.
class Rearrangement {
 public:
  Rearrangement(const Matrix &a, Matching matching);

  const Matching &matching() const { return matching_; }
  // If not, a factorization that pivots within the diagonal blocks gains nothing by it.
  bool leaves_the_blocks() const { return moved_ != nullptr; }
  // B, if it leaves the blocks.
  Matrix of(const Matrix &a) const;

  // y = R x
  void scale_rows(const Vector &x, const Vector &y) const;
  // y = C Q x, or the transpose of that times x.
  void move_columns(const Vector &x, const Vector &y, Transpose transpose) const;

 private:
  Matching matching_;
  Buffer<int> column_of_;
  Buffer<double> row_scale_, moved_column_scale_;
  SharedPattern moved_;
  Buffer<int> sources_;  // the position in A's values of each entry of B
};

}  // namespace gpupc
