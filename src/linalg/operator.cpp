#include "linalg/operator.hpp"

#include "base/deferred_errors.hpp"
#include "base/error.hpp"
#include "linalg/update_queue.hpp"
#include "linalg/vector_operations.hpp"

namespace gpupc {

void Operator::require_fitting(const Vector &x, const Vector &y, Transpose transpose) const {
  const Shape applied = transpose == Transpose::yes ? shape().transposed() : shape();
  if (x.size() == applied.columns && y.size() == applied.rows && x.right_hand_sides() == y.right_hand_sides()) return;
  throw Error(Cause::argument,
              concat("An operator of ", applied.rows, " x ", applied.columns, " cannot map ", x.size(), " x ",
                     x.right_hand_sides(), " values to ", y.size(), " x ", y.right_hand_sides()));
}

void Operator::apply(const Vector &x, const Vector &y, Transpose transpose) {
  require_fitting(x, y, transpose);
  if (communicates()) return do_apply(x, y, transpose);
  attempt([&] { do_apply(x, y, transpose); });
}

void Operator::apply_add(const Vector &base, double scale, const Vector &x, const Vector &y, Transpose transpose) {
  require_fitting(x, y, transpose);
  if (base) require_fitting(x, base, transpose);
  if (communicates()) return do_apply_add(base, scale, x, y, transpose);
  attempt([&] { do_apply_add(base, scale, x, y, transpose); });
}

void Operator::do_apply_add(const Vector &base, double scale, const Vector &x, const Vector &y, Transpose transpose) {
  const Vector product = product_.like(y.queue().device(), y);
  do_apply(x, product, transpose);
  combine({Term{1, base.flattened()}, Term{scale, product.flattened()}}, y.flattened());
}

}  // namespace gpupc
