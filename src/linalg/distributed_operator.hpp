#pragma once
#include <functional>
#include <optional>

#include "linalg/matrix_operator.hpp"

namespace gpupc {

// Moves the entries of a distributed vector that other ranks own and this rank's rows use.
class Exchange {
 public:
  Exchange() = default;
  Exchange(const Exchange &) = delete;
  Exchange &operator=(const Exchange &) = delete;
  virtual ~Exchange() = default;

  // Both are collective. Kernels that `meanwhile` launches run while the messages travel.
  // The result lasts until the next call.
  virtual Vector gather_ghosts(const Vector &owned, const std::function<void()> &meanwhile) = 0;
  // The transpose. It adds to `owned` after `meanwhile`.
  virtual void add_to_owners(const Vector &ghosts, const Vector &owned, const std::function<void()> &meanwhile) = 0;
};

// One rank's share of a matrix. On a single rank it is all in the first member.
struct DistributedMatrix {
  Matrix diagonal;
  Matrix off_diagonal;  // its columns are the exchange's ghosts
  std::shared_ptr<Exchange> exchange;
  std::optional<Matrix> conjugate_off_diagonal = {};  // if only the upper triangle of a Hermitian matrix is stored
};

// The product with a distributed matrix, for one right-hand side. Applications are collective.
class DistributedOperator final : public Operator {
 public:
  // Does not communicate.
  void set_up(const DistributedMatrix &matrix);

  Shape shape() const override { return diagonal_.shape(); }
  Cost cost() const override;
  // Without the couplings between ranks.
  Operator &diagonal() { return diagonal_; }

 private:
  // The transpose of what the ghosts' rows have in this rank's columns, or null if those rows store it themselves.
  MatrixOperator *mirrored();
  void do_apply(const Vector &x, const Vector &y, Transpose transpose) override;
  void do_apply_add(const Vector &base, double scale, const Vector &x, const Vector &y, Transpose transpose) override;

  MatrixOperator diagonal_;
  std::optional<MatrixOperator> off_diagonal_, conjugate_off_diagonal_;
  Symmetry stored_ = Symmetry::general;
  std::shared_ptr<Exchange> exchange_;
  WorkVector for_ghosts_;
};

}  // namespace gpupc
