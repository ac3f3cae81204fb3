#include "precond/ilu/solve_error.hpp"

#include <cmath>

#include "base/phase.hpp"
#include "device/reduction.hpp"
#include "precond/ilu/weights.hpp"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "precond/ilu/solve_error";

}  // namespace

SolveErrorMeter::SolveErrorMeter(const Factors &factors)
    : device_(factors.device()),
      config_(factors.config()),
      size_(factors.rows() * factors.block_size()),
      weights_(diagonal_weights(factors)),
      signs_(device_.allocate_scalars(config_.field, size_)),
      solution_(device_.allocate_scalars(config_.field, size_)),
      residual_(device_.allocate_scalars(config_.field, size_)) {
  Kernel &kernel = device_.kernel(kernel_file, config_, "fill_weighted_signs");
  kernel.launch(kernel.cover(size_), size_, weights_, signs_);
}

void SolveErrorMeter::multiply_unit_triangle(const Scalars &base, double scale, const Matrix &triangle,
                                             const Scalars &x, const Scalars &y) const {
  const int rows = triangle.pattern->rows();
  Kernel &kernel = device_.kernel(kernel_file, config_, "multiply_unit_triangle");
  kernel.launch(kernel.cover(rows), rows, triangle.arguments(), base, scale, x, y);
}

SolveError SolveErrorMeter::measure_residual() const {
  Reduction reduction(device_);
  reduction.run(device_.kernel(kernel_file, config_, "weighted_norm"), size_, config_.field, size_, weights_,
                residual_);
  const auto [sum, peaks] = reduction.sums();
  return {std::isnan(sum.real()) ? HUGE_VAL : std::sqrt(sum.real() / size_), peaks.real() > 0};
}

SolveError SolveErrorMeter::error_of(const Matrix &factor, const Matrix &inverse, int steps) const {
  multiply_unit_triangle(Scalars(), 1, inverse, signs_, solution_);
  multiply_unit_triangle(signs_, -1, factor, solution_, residual_);
  for (int step = 0; step < steps; ++step) {
    multiply_unit_triangle(solution_, 1, inverse, residual_, solution_);
    multiply_unit_triangle(signs_, -1, factor, solution_, residual_);
  }
  return measure_residual();
}

SolveError SolveErrorMeter::error_of(const Triangles &factors, const Triangles &inverses, int steps) const {
  const PhaseScope phase(Phase::invert);
  const SolveError lower = error_of(factors.lower, inverses.lower, steps);
  if (factors.symmetric()) return lower;
  const SolveError upper = error_of(factors.upper_transposed(), inverses.upper_transposed(), steps);
  return {std::max(lower.mean, upper.mean), lower.has_peak || upper.has_peak};
}

}  // namespace gpupc
