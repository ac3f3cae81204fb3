#include "precond/correction.hpp"

namespace gpupc {

Vector Correction::restricted(const Vector &residual, Transpose transpose) {
  Vector b = right_side_.get(device_, residual.field(), restriction.shape().rows, residual.right_hand_sides());
  (transpose == Transpose::no ? restriction : prolongator).apply(residual, b, transpose);
  return b;
}

Vector Correction::solution_for(const Vector &b, const Solver &solver, Transpose transpose) {
  Vector solution = solution_.like(device_, b);
  solver(b, solution, transpose);
  return solution;
}

void Correction::add_prolonged(const Vector &solution, const Vector &x, Transpose transpose) {
  (transpose == Transpose::no ? prolongator : restriction).apply_add(x, weight, solution, x, transpose);
}

}  // namespace gpupc
