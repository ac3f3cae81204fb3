#pragma once
#include "linalg/sliced_matrix.hpp"

namespace gpupc {

// A matrix of any shape as an operator. It keeps none of the matrix's own values. The transposed product has a sliced
// copy of its own, which gets its values on first use after a set-up.
class MatrixOperator final : public Operator {
 public:
  // With EmptyRows::skipped, a plain product must add to y.
  explicit MatrixOperator(EmptyRows empty_rows = EmptyRows::written) : plain_(empty_rows) {}

  // Repeats pattern work only if the pattern is new.
  void set_up(const Matrix &matrix, const Packing &packing = {});
  // Does now what the first transposed product after a set-up would.
  void set_up_transpose();

  Shape shape() const override { return plain_.shape(); }
  Cost cost() const override;
  // Without the vectors.
  Cost matrix_cost() const { return plain_.cost(); }

 private:
  void do_apply(const Vector &x, const Vector &y, Transpose transpose) override;
  void do_apply_add(const Vector &base, double scale, const Vector &x, const Vector &y, Transpose transpose) override;

  SlicedMatrix plain_, transposed_;
  bool transposed_is_current_ = false;
  Precision precision_ = Precision::fp64;
  Field field_ = Field::real;
};

}  // namespace gpupc
