#include "precond/ilu/shifts.hpp"

#include <cmath>

#include "device/reduction.hpp"

namespace gpupc {
namespace {

struct Dominance {
  double sign;            // see definite_sign
  double dominant_shift;  // a size of shift that makes the matrix diagonally dominant with that sign
  bool diagonal_has_sign;
};

Dominance measure_dominance(const Matrix &a, const Factors &factors) {
  constexpr std::size_t rounds = 2;
  Kernel &kernel = a.device().kernel("precond/ilu/shifts", a.config(), "measure_dominance");
  Reduction reduction(a.device());
  const Grid grid = reduction.prepare(kernel, factors.rows(), a.values.field(), rounds);
  kernel.launch(grid, factors.rows(), factors.triangles.lower.pattern->on_device().arguments(),
                factors.triangles.upper_transposed().pattern->transposed()->on_device().arguments(),
                factors.order->numbering->device_order, a.arguments(), reduction.partial_results());
  reduction.fetch();
  const auto [to_positive, to_negative] = reduction.maxima(0);
  const auto [some_not_positive, some_not_negative] = reduction.maxima(1);

  constexpr double margin = 1.1;  // as in PETSc
  if (some_not_negative == 0) return {-1, margin * std::max(rounding_level, to_negative), true};
  // PCICC does not shift blocks, and with indefinite diagonal blocks no small shift would help.
  const bool hopeless = a.block.rows > 1 && some_not_positive != 0;
  return {hopeless ? 0.0 : 1.0, margin * std::max(rounding_level, to_positive), some_not_positive == 0};
}

// 0 if it is not definite.
double sign_of_diagonal(const Matrix &a, const Factors &factors) {
  const Dominance dominance = measure_dominance(a, factors);
  return dominance.diagonal_has_sign ? dominance.sign : 0;
}

ShiftResult repair_in_blocks(const Elimination &elimination, PivotRule rule, double amount, const Factors &factors) {
  rule.repair = amount;
  ShiftResult result{elimination.by_levels(rule, factors)};
  if (amount != 0 && result.pivots.zero_pivot) {
    result.repaired_pivots = true;
    result.pivots.zero_pivot.reset();
  }
  return result;
}

// PETSc's doubling of the shift, which here skips the amounts that are too small for the pivot that failed.
ShiftResult shift_to_nonzero(const Elimination &elimination, PivotRule rule, double amount, const Factors &factors) {
  constexpr int most_tries = 128;
  const Buffer<double> pivot_thresholds = factors.device().allocate<double>(factors.rows());
  PivotStatus pivots = elimination.by_levels(rule, factors, pivot_thresholds);
  for (int tries = 0; pivots.zero_pivot && amount != 0 && tries < most_tries; ++tries) {
    double threshold = 0;
    const std::size_t block_row = *pivots.zero_pivot / factors.block_size();
    factors.device().read(pivot_thresholds, &threshold, sizeof threshold, block_row * sizeof threshold);
    rule.shift = tries == 0 ? amount : 2 * rule.shift;
    while (rule.shift < threshold / 4) rule.shift *= 2;
    pivots = elimination.by_levels(rule, factors, pivot_thresholds);
  }
  return {pivots, rule.shift};
}

enum class Bisection {
  until_success,  // as in PCICC
  to_the_end      // as in PCILU, which also looks for a smaller shift that works
};

// Manteuffel's shift, as PETSc finds it: a fraction of the shift that would make the matrix diagonally dominant.
ShiftResult shift_to_definite(const Elimination &elimination, PivotRule rule, Bisection bisection,
                              const Factors &factors) {
  rule.sign = 1;
  ShiftResult result{elimination.by_levels(rule, factors)};
  if (result.pivots.clean()) return result;
  const Dominance dominance = measure_dominance(elimination.matrix(), factors);
  const auto works_with = [&](double fraction) {
    rule.sign = dominance.sign;
    rule.shift = dominance.sign * fraction * dominance.dominant_shift;
    result = {elimination.by_levels(rule, factors), rule.shift};
    return result.pivots.clean();
  };
  if (dominance.sign != 1 && (works_with(0) || dominance.sign == 0)) return result;

  constexpr int bisections = 5, doublings = 64;
  double too_small = 0, large_enough = 1;
  for (int step = 0; step < bisections; ++step) {
    const double middle = (too_small + large_enough) / 2;
    if (!works_with(middle)) {
      too_small = middle;
    } else if (bisection == Bisection::until_success) {
      return result;
    } else {
      large_enough = middle;
    }
  }
  for (int step = 0; step < doublings && !result.pivots.clean(); ++step) works_with(std::ldexp(large_enough, step));
  return result;
}

}  // namespace

ShiftResult eliminate_with_shifts(const Elimination &elimination, const FactorizerParameters &parameters,
                                  const Factors &factors) {
  PivotRule rule = parameters.rule();
  switch (parameters.shift) {
    case Shift::nonzero:
      if (factors.block_size() == 1) return shift_to_nonzero(elimination, rule, parameters.shift_amount, factors);
      [[fallthrough]];  // as in PCILU, blocks are repaired where they fail
    case Shift::in_blocks: return repair_in_blocks(elimination, rule, parameters.shift_amount, factors);
    case Shift::positive_definite:
      return shift_to_definite(elimination, rule,
                               parameters.cholesky ? Bisection::until_success : Bisection::to_the_end, factors);
    case Shift::none: break;
  }
  if (parameters.refuses_indefinite_pivots) rule.sign = sign_of_diagonal(elimination.matrix(), factors);
  return {elimination.by_levels(rule, factors)};
}

double sign_for_cg(const Matrix &a, const Factors &factors) {
  if (a.stored != (a.values.field() == Field::real ? Symmetry::upper_symmetric : Symmetry::upper_hermitian)) return 0;
  return sign_of_diagonal(a, factors);
}

double definite_sign(const Matrix &a, const Factors &factors) { return measure_dominance(a, factors).sign; }

}  // namespace gpupc
