#include "linalg/parallel/distributed_operator.hpp"

#include "base/deferred_errors.hpp"
#include "linalg/update_queue.hpp"

namespace gpupc {

void DistributedOperator::set_up(const DistributedMatrix &matrix, const Packing &packing) {
  diagonal_.set_up(matrix.diagonal, packing);
  halo_ = matrix.halo;
  stored_ = matrix.diagonal.stored;
  if (std::exchange(ghosts_, matrix.ghosts) != matrix.ghosts) off_diagonal_.reset();
  ghost_block_size_ = ghosts_ == Ghosts::columns ? matrix.off_diagonal.block.columns : matrix.off_diagonal.block.rows;
  const auto set_up_coupling = [&](std::optional<MatrixOperator> &coupling, const Matrix *part) {
    if (!part) return coupling.reset();
    if (!coupling) coupling.emplace(ghosts_ == Ghosts::columns ? EmptyRows::skipped : EmptyRows::written);
    coupling->set_up(*part, packing);
  };
  set_up_coupling(off_diagonal_, halo_ ? &matrix.off_diagonal : nullptr);
  set_up_coupling(conjugate_off_diagonal_, matrix.conjugate_off_diagonal ? &*matrix.conjugate_off_diagonal : nullptr);
}

Cost DistributedOperator::cost() const {
  Cost total = diagonal_.cost();
  if (!halo_) return total;
  total += off_diagonal_->matrix_cost();
  if (stored_ != Symmetry::general) total += off_diagonal_->matrix_cost();  // for its mirror image
  return total;
}

// Where only the upper triangle is stored, the part also stands for what the ghosts' rows have in this rank's columns.
DistributedOperator::Couplings DistributedOperator::couplings_for(Transpose transpose) {
  const Coupling stored{&*off_diagonal_, transpose};
  Coupling mirrored{nullptr, transpose == Transpose::no ? Transpose::yes : Transpose::no};
  if (stored_ == Symmetry::upper_symmetric) mirrored.matrix = &*off_diagonal_;
  if (stored_ == Symmetry::upper_hermitian) mirrored.matrix = &*conjugate_off_diagonal_;
  const bool reads_ghosts = (ghosts_ == Ghosts::columns) == (transpose == Transpose::no);
  return reads_ghosts ? Couplings{stored, mirrored} : Couplings{mirrored, stored};
}

void DistributedOperator::do_apply(const Vector &x, const Vector &y, Transpose transpose) {
  do_apply_add(Vector(), 1, x, y, transpose);
}

void DistributedOperator::do_apply_add(const Vector &base, double scale, const Vector &x, const Vector &y,
                                       Transpose transpose) {
  if (!halo_) return diagonal_.apply_add(base, scale, x, y, transpose);
  std::function<void()> local_product = [&] { diagonal_.apply_add(base, scale, x, y, transpose); };
  // No transfer may start during the exchange.
  if (transpose == Transpose::yes) attempt([&] { diagonal_.set_up_transpose(); });
  const auto [from_ghosts, to_ghosts] = couplings_for(transpose);
  if (from_ghosts.matrix) {
    const Vector ghosts = halo_->gather_ghosts(x, ghost_block_size_, std::exchange(local_product, {}));
    from_ghosts.matrix->apply_add(y, scale, ghosts, y, from_ghosts.transpose);
  }
  if (to_ghosts.matrix) {
    const int size = static_cast<int>(halo_->ghosts().size()) * ghost_block_size_;
    const Vector ghosts = for_ghosts_.get(x.queue().device(), x.field(), size, x.right_hand_sides());
    to_ghosts.matrix->apply_add(Vector(), scale, x, ghosts, to_ghosts.transpose);
    halo_->add_to_owners(ghosts, y, ghost_block_size_, local_product);
  }
}

}  // namespace gpupc
