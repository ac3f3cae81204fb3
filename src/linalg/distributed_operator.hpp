#pragma once
#include <functional>

#include "linalg/matrix_operator.hpp"

namespace gpupc {

// Brings in the entries of a distributed vector that other ranks own and this rank's rows use.
class Exchange {
 public:
  Exchange() = default;
  Exchange(const Exchange &) = delete;
  Exchange &operator=(const Exchange &) = delete;
  virtual ~Exchange() = default;

  // Collective. Kernels that `meanwhile` launches run while the messages travel. The result lasts until the next call.
  virtual Vector gather_ghosts(const Vector &owned, const std::function<void()> &meanwhile) = 0;
};

// One rank's rows of a matrix. On a single rank the last two members are empty.
struct DistributedMatrix {
  Matrix diagonal;
  Matrix off_diagonal;  // its columns are the exchange's ghosts
  std::shared_ptr<Exchange> exchange;
};

// The product with a distributed matrix. Applications are collective.
class DistributedOperator final : public Operator {
 public:
  // Does not communicate. It sets up the plain product only.
  void set_up(const DistributedMatrix &matrix);

  Shape shape() const override { return diagonal_.shape(); }
  Cost cost() const override;

 private:
  void do_apply(const Vector &x, const Vector &y, Transpose transpose) override;

  MatrixOperator diagonal_;
  SlicedMatrix off_diagonal_{EmptyRows::skipped};
  std::shared_ptr<Exchange> exchange_;
};

}  // namespace gpupc
