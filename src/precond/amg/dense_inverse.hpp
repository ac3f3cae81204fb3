#pragma once
#include "device/status.hpp"
#include "linalg/operator.hpp"

namespace gpupc {

// The work grows with the cube of this.
constexpr int most_dense_rows = 4000;

// The second is for a semidefinite matrix in which some rows are no larger than the rounding of others. A search of the
// column would take that rounding for a pivot.
enum class Pivoting { partial, diagonal };

// The inverse of a small matrix. Of a singular one it is the inverse of a regular matrix that differs from it in one
// diagonal entry for each null vector, and so solves all systems that have a solution.
class DenseInverse final : public Operator {
 public:
  // The matrix must be finite and store all its entries. kernels/precond/amg/null_mode.clh defines the unknowns'
  // diagonal energies. `repairs` counts the null vectors. Returns whether the inverse is finite.
  bool set_up(const Matrix &a, const Vector &energies, const DeviceStatus &repairs,
              Pivoting pivoting = Pivoting::partial);

  Shape shape() const override { return {rows_, rows_}; }
  Cost cost() const override { return {2.0 * rows_ * rows_, inverse_.bytes(), 1}; }

 private:
  void do_apply(const Vector &x, const Vector &y, Transpose transpose) override;

  int rows_ = 0;
  Vector inverse_;
};

}  // namespace gpupc
