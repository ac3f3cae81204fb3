#pragma once
#include "linalg/sliced_matrix.hpp"

namespace gpupc {

// The transposed product has its own sliced copy, so it must be asked for in the set-up.
enum class Products { plain, plain_and_transposed };

// A matrix of any shape as an operator. It keeps none of the matrix's own values.
class MatrixOperator final : public Operator {
 public:
  // Repeats pattern work only if the pattern is new.
  void set_up(const Matrix &matrix, Products products = Products::plain, const Packing &packing = {});

  Shape shape() const override { return plain_.shape(); }
  Cost cost() const override;

 private:
  void do_apply(const Vector &x, const Vector &y, Transpose transpose) override;
  void do_apply_add(const Vector &base, double scale, const Vector &x, const Vector &y, Transpose transpose) override;

  SlicedMatrix plain_;
  std::optional<SlicedMatrix> transposed_;
  Field field_ = Field::real;
};

}  // namespace gpupc
