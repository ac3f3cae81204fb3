#include "precond/ilu/chow_patel.hpp"

#include <cmath>

#include "device/reduction.hpp"
#include "precond/ilu/weights.hpp"

namespace gpupc {
namespace {

// Frobenius norms under diagonal scaling.
struct Change {
  double difference;
  double size_before;
};

Change measure_change(const Factors &before, const Factors &after, const Buffer<double> &weights) {
  Kernel &kernel = before.device().kernel("precond/ilu/chow_patel", before.config(), "measure_change");
  Reduction reduction(before.device());
  double squared_difference = 0, squared_size = 0;
  const auto add = [&](const DevicePattern &pattern, const Scalars &old_values, const Scalars &new_values) {
    reduction.run(kernel, before.rows(), old_values.field(), before.rows(), pattern.arguments(), old_values, new_values,
                  weights);
    const auto [difference, size] = reduction.sums();
    squared_difference += difference.real();
    squared_size += size.real();
  };
  const auto add_triangle = [&](const Matrix &old_triangle, const Matrix &new_triangle) {
    add(old_triangle.pattern->on_device(), old_triangle.values, new_triangle.values);
  };
  add(DevicePattern(), before.diagonal, after.diagonal);
  add_triangle(before.triangles.lower, after.triangles.lower);
  add_triangle(before.triangles.upper_transposed(), after.triangles.upper_transposed());
  return {std::sqrt(squared_difference), std::sqrt(squared_size)};
}

double scaled_norm(const Factors &factors, const Buffer<double> &weights) {
  return measure_change(factors, factors, weights).size_before;
}

// A sweep changes each entry by its residual, so the residual of some factors is known after the sweep that follows.
double residual_of(const Factors &factors, const Factors &after_sweep, const Buffer<double> &weights) {
  return measure_change(factors, after_sweep, weights).difference;
}

Factors allocate_like(const Factors &model) {
  Factors made{model.order, {}, {}, {}, model.entries_before_level};
  made.triangles = model.triangles.map([](const Matrix &triangle) {
    return Matrix::allocate(triangle.pattern, triangle.block, triangle.values.field());
  });
  made.allocate_diagonals();
  return made;
}

}  // namespace

SweepResult sweep_factors(const Elimination &elimination, const PivotRule &rule, int sweeps, SweepStart start,
                          Factors &factors) {
  // Pivots may fail on the way. Only those of the final factors count.
  const DeviceStatus ignored(factors.device(), PIVOT_STATUS_SLOTS), final_pivots(factors.device(), PIVOT_STATUS_SLOTS);
  Factors next = allocate_like(factors);
  elimination.sweep(rule, nullptr, next, ignored);
  const Buffer<double> weights = diagonal_weights(next);
  const double matrix_norm = scaled_norm(next, weights);
  if (start == SweepStart::from_factors) {
    multiply_by_diagonal(factors);
  } else {
    std::swap(factors, next);
  }

  double first_residual = 0;
  for (int sweep = 1; sweep <= sweeps; ++sweep) {
    elimination.sweep(rule, &factors, next, sweep == sweeps ? final_pivots : ignored);
    if (sweep == 1) first_residual = residual_of(factors, next, weights);
    std::swap(factors, next);
  }
  elimination.sweep(rule, &factors, next, ignored);
  const double last_residual = residual_of(factors, next, weights);

  const double relative = matrix_norm > 0 ? last_residual / matrix_norm : last_residual;
  constexpr double harmless = 1e-10;  // at rounding level the residual may rise
  const bool fell = last_residual <= first_residual || relative < harmless;
  const bool better_than_zero_factors = relative < 1;
  const PivotStatus pivots = PivotStatus::read(final_pivots);
  const bool usable = pivots.clean() && fell && better_than_zero_factors;
  return {start, relative, !usable, pivots};
}

}  // namespace gpupc
