#include "linalg/matrix_operator.hpp"

namespace gpupc {

void MatrixOperator::set_up(const Matrix &matrix, const Packing &packing) {
  field_ = matrix.values.field();
  precision_ = packing.precision;
  transposed_is_current_ = false;
  plain_.set_up({matrix}, packing);
}

void MatrixOperator::set_up_transpose() {
  if (transposed_is_current_) return;
  transposed_.set_up({plain_.unpack(), Transpose::yes}, {precision_});
  transposed_is_current_ = true;
}

Cost MatrixOperator::cost() const {
  Cost total = plain_.cost();
  total.bytes += (std::size_t{0} + shape().rows + shape().columns) * scalar_bytes(field_);
  return total;
}

void MatrixOperator::do_apply(const Vector &x, const Vector &y, Transpose transpose) {
  do_apply_add(Vector(), 1, x, y, transpose);
}

void MatrixOperator::do_apply_add(const Vector &base, double scale, const Vector &x, const Vector &y,
                                  Transpose transpose) {
  if (transpose == Transpose::yes) set_up_transpose();
  (transpose == Transpose::yes ? transposed_ : plain_).multiply(x, y, {base, scale});
}

}  // namespace gpupc
