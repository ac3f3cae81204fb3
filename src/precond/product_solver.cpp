#include "precond/product_solver.hpp"

namespace gpupc {

ProductSolver::ProductSolver(const Analysis &analysis, const Operands &operands)
    : analysis_(analysis),
      inverse_pattern_(operands.inverses.lower.pattern),
      steps_(operands.steps),
      scratch_(analysis) {
  const auto slice = [&](const Triangles &triangles, std::optional<SlicedMatrix> Half::*member) {
    const SharedPattern &lower = *triangles.lower.pattern.rows, &upper = *triangles.upper.pattern.columns;
    (lower_.*member).emplace(analysis.device, analysis.variant, lower.outline(), lower.device, analysis.numbering());
    (upper_.*member).emplace(analysis.device, analysis.variant, upper.outline(), upper.device, analysis.numbering());
  };
  if (operands.inverses.lower.values) slice(operands.inverses, &Half::inverse);
  if (steps_ > 0) slice(operands.factors, &Half::factor);
}

bool ProductSolver::suits(const Operands &operands) const {
  return !operands.exact && operands.inverses.lower.pattern == inverse_pattern_ && (operands.steps > 0) == (steps_ > 0);
}

void ProductSolver::load(const Operands &operands, bool single, const Buffer &report) {
  steps_ = operands.steps;
  // The diagonal goes with the last product of the lower solve.
  if (lower_.inverse) {
    lower_.inverse->load(operands.inverses.lower.matrix(), single, operands.inverse_diagonal, report);
    upper_.inverse->load(operands.inverses.upper.transposed_matrix(), single, {}, report);
  }
  if (lower_.factor) {
    const Diagonal diagonal = lower_.inverse ? Diagonal() : operands.inverse_diagonal;
    lower_.factor->load(operands.factors.lower.matrix(), single, diagonal, report);
    upper_.factor->load(operands.factors.upper.transposed_matrix(), single, {}, report);
  }
}

void ProductSolver::solve(const Half &half, const Buffer &x, const Buffer &y, bool then_diagonal, int columns) {
  if (half.inverse) half.inverse->multiply(x, y, {{}, 1, true, then_diagonal && steps_ == 0}, columns);
  Buffer previous = x;
  for (int left = steps_ - 1; left >= 0; --left) {
    const bool diagonal = then_diagonal && left == 0;
    if (half.inverse) {
      const Buffer &residual = scratch_(1, columns);
      half.factor->multiply(y, residual, {x, -1, true}, columns);
      half.inverse->multiply(residual, y, {y, 1, true, diagonal}, columns);
    } else {
      const Buffer &next = left % 2 == 0 ? y : scratch_(1, columns);
      half.factor->multiply(previous, next, {x, -1, false, diagonal}, columns);
      previous = next;
    }
  }
}

void ProductSolver::apply(Part part, const Buffer &x, const Buffer &y, int columns) {
  if (part != Part::whole) return solve(part == Part::lower ? lower_ : upper_, x, y, false, columns);
  if (upper_is_identity()) return solve(lower_, x, y, true, columns);
  const Buffer &middle = scratch_(0, columns);
  solve(lower_, x, middle, true, columns);
  solve(upper_, middle, y, false, columns);
}

double ProductSolver::flops() const {
  const int size = analysis_.variant.block_size;
  double total = 2.0 * size * size * analysis_.rows();
  for (const Half *half : {&lower_, &upper_}) {
    if (half->inverse) total += (steps_ + 1) * half->inverse->flops();
    if (half->factor) total += steps_ * half->factor->flops();
  }
  return total;
}

std::size_t ProductSolver::bytes_moved() const {
  const std::size_t vector = analysis_.variant.vector_bytes(analysis_.rows());
  std::size_t total = 0;
  for (const Half *half : {&lower_, &upper_}) {
    if (half == &upper_ && upper_is_identity()) continue;
    if (half->inverse) total += (steps_ + 1) * (half->inverse->bytes() + 3 * vector) - vector;
    if (half->factor) total += steps_ * (half->factor->bytes() + 3 * vector);
  }
  return total;
}

}  // namespace gpupc
