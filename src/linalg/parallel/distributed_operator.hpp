#pragma once
#include "linalg/matrix_operator.hpp"
#include "linalg/parallel/distributed_matrix.hpp"

namespace gpupc {

// The product with a distributed matrix. Applications are collective.
class DistributedOperator final : public Operator {
 public:
  // Does not communicate.
  void set_up(const DistributedMatrix &matrix, const Packing &packing = {});

  Shape shape() const override { return diagonal_.shape(); }
  Cost cost() const override;
  // Without the couplings between ranks.
  Operator &diagonal() { return diagonal_; }

 private:
  // A product with an off-diagonal part. The matrix is null if there is none to do.
  struct Coupling {
    MatrixOperator *matrix = nullptr;
    Transpose transpose = Transpose::no;
  };
  struct Couplings {
    Coupling from_ghosts, to_ghosts;
  };

  Couplings couplings_for(Transpose transpose);
  bool communicates() const override { return true; }
  void do_apply(const Vector &x, const Vector &y, Transpose transpose) override;
  void do_apply_add(const Vector &base, double scale, const Vector &x, const Vector &y, Transpose transpose) override;

  MatrixOperator diagonal_;
  std::optional<MatrixOperator> off_diagonal_, conjugate_off_diagonal_;
  Symmetry stored_ = Symmetry::general;
  std::shared_ptr<Halo> halo_;
  Ghosts ghosts_ = Ghosts::columns;
  int ghost_block_size_ = 1;
  WorkVector for_ghosts_;
};

}  // namespace gpupc
