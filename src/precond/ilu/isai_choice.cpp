#include "precond/ilu/isai_choice.hpp"

#include <cmath>

#include "base/phase.hpp"
#include "device/reduction.hpp"
#include "precond/ilu/entry_limit.hpp"
#include "precond/ilu/weights.hpp"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "precond/ilu/isai_choice";

struct SolveError {
  double mean = 0;        // the root of the mean square
  bool has_peak = false;  // some entry is three times the probe's, which the mean of a large matrix would hide
};

// Measures the scaled residual that an approximate solve leaves on a fixed vector of random signs.
class Probe {
 public:
  explicit Probe(const Factors &factors)
      : device_(factors.device()),
        config_(factors.config()),
        size_(factors.rows() * factors.block_size()),
        weights_(diagonal_weights(factors)),
        signs_(device_.allocate_scalars(config_.field, size_)),
        solution_(device_.allocate_scalars(config_.field, size_)),
        residual_(device_.allocate_scalars(config_.field, size_)) {
    Kernel &kernel = device_.kernel(kernel_file, config_, "fill_probe");
    kernel.launch(kernel.cover(size_), size_, weights_, signs_);
  }

  // The worse of the two triangles'.
  SolveError error_of(const Triangles &factors, const Triangles &inverses, int steps) const {
    const PhaseScope phase(Phase::invert);
    const SolveError lower = error_of(factors.lower, inverses.lower, steps);
    if (factors.symmetric()) return lower;
    const SolveError upper = error_of(factors.upper_transposed(), inverses.upper_transposed(), steps);
    return {std::max(lower.mean, upper.mean), lower.has_peak || upper.has_peak};
  }

 private:
  // y = base + scale (I + T) x
  void multiply_unit_triangle(const Scalars &base, double scale, const Matrix &triangle, const Scalars &x,
                              const Scalars &y) const {
    const int rows = triangle.pattern->rows();
    Kernel &kernel = device_.kernel(kernel_file, config_, "multiply_unit_triangle");
    kernel.launch(kernel.cover(rows), rows, triangle.arguments(), base, scale, x, y);
  }

  SolveError measure_residual() const {
    Reduction reduction(device_);
    reduction.run(device_.kernel(kernel_file, config_, "weighted_norm"), size_, config_.field, size_, weights_,
                  residual_);
    const auto [sum, peaks] = reduction.sums();
    return {std::isnan(sum.real()) ? HUGE_VAL : std::sqrt(sum.real() / size_), peaks.real() > 0};
  }

  SolveError error_of(const Matrix &factor, const Matrix &inverse, int steps) const {
    multiply_unit_triangle(Scalars(), 1, inverse, signs_, solution_);
    multiply_unit_triangle(signs_, -1, factor, solution_, residual_);
    for (int step = 0; step < steps; ++step) {
      multiply_unit_triangle(solution_, 1, inverse, residual_, solution_);
      multiply_unit_triangle(signs_, -1, factor, solution_, residual_);
    }
    return measure_residual();
  }

  Device device_;
  KernelConfig config_;
  int size_;
  Buffer<double> weights_;
  Scalars signs_, solution_, residual_;
};

}  // namespace

std::pair<IsaiChoice, Triangles> choose_isai(Isai &isai, const Factors &factors, const IsaiSolve &asked) {
  IsaiChoice choice{asked.power.value_or(1), asked.steps.value_or(0)};
  Triangles inverses = isai.invert(factors.triangles, choice.power);
  // No path through the triangles is longer than this, so at this power the inverses are exact.
  const int exact_power = factors.order->level_count() - 1;
  if (exact_power <= 1 || asked.power) return {choice, inverses};

  // A product with this few values takes no longer than its launch, so up to here accuracy is free. Beyond it, steps
  // gain as much as powers do, and need no new pattern.
  constexpr std::int64_t free_values = 1 << 20;
  const std::int64_t budget = std::min(free_values / static_cast<std::int64_t>(factors.config().block.scalars()),
                                       entry_limit(factors.device(), factors.config()) / 2);
  const bool small = 4 * factors.triangles.patterns().entries() <= budget;
  const double tolerance = small ? 0.03 : 0.1;
  constexpr int highest_power = 4, most_steps = 3;

  const Probe probe(factors);
  while (!choice.exact_solves) {
    const SolveError error = probe.error_of(factors.triangles, inverses, choice.steps);
    choice.error = error.mean;
    if (error.mean <= tolerance && !error.has_peak) break;
    if (small && choice.power < std::min(highest_power, exact_power) &&
        isai.fits(factors.triangles, choice.power + 1, budget)) {
      inverses = {};
      inverses = isai.invert(factors.triangles, ++choice.power);
    } else if (!asked.steps && choice.steps < most_steps) {
      ++choice.steps;
    } else {
      choice.exact_solves = true;
    }
  }
  return {choice, inverses};
}

}  // namespace gpupc
