#include "linalg/distributed_operator.hpp"

#include "linalg/update_queue.hpp"

namespace gpupc {
namespace {

void set_up_coupling(std::optional<MatrixOperator> &coupling, const Matrix *matrix) {
  if (!matrix) return coupling.reset();
  if (!coupling) coupling.emplace(EmptyRows::skipped);
  coupling->set_up(*matrix);
}

}  // namespace

void DistributedOperator::set_up(const DistributedMatrix &matrix) {
  diagonal_.set_up(matrix.diagonal);
  exchange_ = matrix.exchange;
  stored_ = matrix.diagonal.stored;
  set_up_coupling(off_diagonal_, exchange_ ? &matrix.off_diagonal : nullptr);
  set_up_coupling(conjugate_off_diagonal_, matrix.conjugate_off_diagonal ? &*matrix.conjugate_off_diagonal : nullptr);
}

Cost DistributedOperator::cost() const {
  Cost total = diagonal_.cost();
  if (!exchange_) return total;
  total += off_diagonal_->matrix_cost();
  if (stored_ != Symmetry::general) total += off_diagonal_->matrix_cost();  // for its mirror image
  return total;
}

MatrixOperator *DistributedOperator::mirrored() {
  if (stored_ == Symmetry::general) return nullptr;
  return stored_ == Symmetry::upper_hermitian ? &*conjugate_off_diagonal_ : &*off_diagonal_;
}

void DistributedOperator::do_apply(const Vector &x, const Vector &y, Transpose transpose) {
  do_apply_add(Vector(), 1, x, y, transpose);
}

void DistributedOperator::do_apply_add(const Vector &base, double scale, const Vector &x, const Vector &y,
                                       Transpose transpose) {
  std::function<void()> local_product = [&] { diagonal_.apply_add(base, scale, x, y, transpose); };
  if (!exchange_) return local_product();
  if (transpose == Transpose::yes) diagonal_.set_up_transpose();  // no transfer may start during the exchange
  MatrixOperator *from_ghosts = transpose == Transpose::no ? &*off_diagonal_ : mirrored();
  MatrixOperator *to_ghosts = transpose == Transpose::no ? mirrored() : &*off_diagonal_;
  if (from_ghosts) from_ghosts->apply_add(y, scale, exchange_->gather_ghosts(x, std::exchange(local_product, {})), y);
  if (!to_ghosts) return;
  const Vector ghosts = for_ghosts_.get(x.queue().device(), x.field(), to_ghosts->shape().columns);
  to_ghosts->apply_add(Vector(), scale, x, ghosts, Transpose::yes);
  exchange_->add_to_owners(ghosts, y, local_product);
}

}  // namespace gpupc
