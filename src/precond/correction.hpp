#pragma once
#include <functional>

#include "linalg/parallel/distributed_operator.hpp"

namespace gpupc {

// The correction x += weight P S R r from a smaller space, where r is a residual and S solves there. Its transpose is
// the same with the transposed parts, and with P and R exchanged. Applications are collective.
class Correction {
 public:
  using Solver = std::function<void(const Vector &b, const Vector &x, Transpose)>;

  explicit Correction(Device device) : device_(std::move(device)) {}

  Cost cost() const { return restriction.cost() + prolongator.cost(); }

  void apply(const Vector &residual, const Solver &solver, const Vector &x, Transpose transpose) {
    add_prolonged(solution_for(restricted(residual, transpose), solver, transpose), x, transpose);
  }
  // Its three steps, for a method that works in the smaller space between them. A result lasts until the next such
  // step.
  Vector restricted(const Vector &residual, Transpose transpose);
  Vector solution_for(const Vector &b, const Solver &solver, Transpose transpose);
  void add_prolonged(const Vector &solution, const Vector &x, Transpose transpose);

  DistributedOperator restriction, prolongator;
  double weight = 1;

 private:
  Device device_;
  WorkVector right_side_, solution_;
};

}  // namespace gpupc
