#include "linalg/distributed_operator.hpp"

namespace gpupc {

void DistributedOperator::set_up(const DistributedMatrix &matrix) {
  diagonal_.set_up(matrix.diagonal);
  exchange_ = matrix.exchange;
  if (exchange_) {
    off_diagonal_.set_up({matrix.off_diagonal});
  } else {
    off_diagonal_ = SlicedMatrix(EmptyRows::skipped);
  }
}

Cost DistributedOperator::cost() const {
  const Cost own = diagonal_.cost(), coupling = off_diagonal_.cost();
  return {own.flops + coupling.flops, own.bytes + coupling.bytes};
}

void DistributedOperator::do_apply(const Vector &x, const Vector &y, Transpose transpose) {
  const auto local_product = [&] { diagonal_.apply(x, y, transpose); };
  if (!exchange_) return local_product();
  const Vector ghosts = exchange_->gather_ghosts(x, local_product);
  off_diagonal_.multiply(ghosts, y, {y});
}

}  // namespace gpupc
