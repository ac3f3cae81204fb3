#include "linalg/matrix_operator.hpp"

#include "base/error.hpp"

namespace gpupc {

void MatrixOperator::set_up(const Matrix &matrix, Products products, const Packing &packing) {
  field_ = matrix.values.field();
  plain_.set_up({matrix}, packing);
  if (products == Products::plain) return transposed_.reset();
  if (!transposed_) transposed_.emplace();
  transposed_->set_up({matrix, Transpose::yes}, packing);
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
  if (transpose == Transpose::yes && !transposed_) {
    throw Error(Cause::unsupported, "This operator was set up without its transposed product");
  }
  (transpose == Transpose::yes ? *transposed_ : plain_).multiply(x, y, {base, scale});
}

}  // namespace gpupc
