#include "precond/ilu/product_solver.hpp"

namespace gpupc {

void ProductSolver::set_up(const TriangularSystem &system, const Packing &packing) {
  config_ = system.factors.lower.config();
  rows_ = system.order->rows();
  steps_ = system.steps;
  only_diagonal_ = system.factors.patterns().entries() == 0;

  const auto pack = [&](const Triangles &triangles, const DiagonalBlocks &diagonal, std::optional<SlicedMatrix> &lower,
                        std::optional<SlicedMatrix> &upper) {
    if (!lower) lower.emplace();
    if (!upper) upper.emplace();
    lower->set_up({triangles.lower, Transpose::no, system.order->numbering, diagonal}, packing);
    upper->set_up({triangles.upper_transposed(), Transpose::yes, system.order->numbering}, packing);
  };
  if (!system.inverses) lower_.inverse = upper_.inverse = std::nullopt;
  if (steps_ == 0) lower_.factor = upper_.factor = std::nullopt;
  // The diagonal goes with the last product of the lower solve.
  if (system.inverses) pack(*system.inverses, system.inverse_diagonal, lower_.inverse, upper_.inverse);
  if (steps_ > 0) {
    pack(system.factors, system.inverses ? DiagonalBlocks() : system.inverse_diagonal, lower_.factor, upper_.factor);
  }
}

void ProductSolver::solve_with_inverse(const Triangle &triangle, const Vector &x, const Vector &y, Diagonal finish) {
  const auto diagonal_after = [&](int step) { return step == steps_ ? finish : Diagonal::omitted; };
  triangle.inverse->multiply(x, y, {Vector(), 1, Identity::added, diagonal_after(0)});
  for (int step = 1; step <= steps_; ++step) {
    const Vector residual = within_triangle_.like(device_, y);
    triangle.factor->multiply(y, residual, {x, -1, Identity::added});
    triangle.inverse->multiply(residual, y, {y, 1, Identity::added, diagonal_after(step)});
  }
}

// Each step is next = x - T previous. Two vectors take turns, such that the last step writes y.
void ProductSolver::solve_by_jacobi_steps(const Triangle &triangle, const Vector &x, const Vector &y, Diagonal finish) {
  Vector previous = x;
  for (int steps_left = steps_ - 1; steps_left >= 0; --steps_left) {
    const Vector next = steps_left % 2 == 0 ? y : within_triangle_.like(device_, y);
    triangle.factor->multiply(previous, next, {x, -1, Identity::omitted, steps_left == 0 ? finish : Diagonal::omitted});
    previous = next;
  }
}

void ProductSolver::solve_triangle(const Triangle &triangle, const Vector &x, const Vector &y, Diagonal finish) {
  if (triangle.inverse) return solve_with_inverse(triangle, x, y, finish);
  solve_by_jacobi_steps(triangle, x, y, finish);
}

void ProductSolver::solve(Part part, const Vector &x, const Vector &y) {
  if (part != Part::whole) return solve_triangle(part == Part::lower ? lower_ : upper_, x, y, Diagonal::omitted);
  if (only_diagonal_) return solve_triangle(lower_, x, y, Diagonal::applied);
  const Vector middle = between_triangles_.like(device_, y);
  solve_triangle(lower_, x, middle, Diagonal::applied);
  solve_triangle(upper_, middle, y, Diagonal::omitted);
}

bool ProductSolver::solve_and_add(const Vector &base, double scale, const Vector &x, const Vector &y) {
  if (!upper_.inverse || steps_ > 0) return false;
  const Vector middle = between_triangles_.like(device_, y);
  solve_triangle(lower_, x, middle, Diagonal::applied);
  upper_.inverse->multiply(middle, y, {base, scale, Identity::added});
  return true;
}

Cost ProductSolver::cost() const {
  const std::size_t vector_bytes = config_.row_bytes() * rows_;
  Cost total{2.0 * rows_ * static_cast<double>(config_.block.scalars())};
  const auto add_products = [&](const std::optional<SlicedMatrix> &matrix, int count, std::size_t vectors) {
    if (matrix) total += count * (matrix->cost() + Cost{0, vectors * vector_bytes});
  };
  const auto add_triangle = [&](const Triangle &triangle) {
    add_products(triangle.inverse, 1, 2);
    add_products(triangle.inverse, steps_, 3);
    add_products(triangle.factor, steps_, 3);
  };
  add_triangle(lower_);
  if (!only_diagonal_) add_triangle(upper_);
  return total;
}

}  // namespace gpupc
