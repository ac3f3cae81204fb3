#include "precond/ilu/defect.hpp"

#include <cmath>

#include "base/phase.hpp"
#include "device/reduction.hpp"
#include "precond/ilu/symbolic.hpp"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "precond/ilu/defect";

// Up to this, no shift is tried.
constexpr double harmless_defect = 0.1;
// Shifts are 4 to these powers.
constexpr int least_exponent = -6, most_exponent = 2;

// An estimate of |A - (I + L) D (I + U)| / |A| in the equilibrated units. It uses the 1-norm, since a few
// large errors cost a Krylov method little. It is infinite in the place of NaN.
double relative_defect(const Matrix &a, const Equilibration &equilibration, const Factors &factors) {
  const PhaseScope phase(Phase::probe);
  const Device &device = a.device();
  const int rows = factors.rows();
  const Matrix &upper_transposed = factors.triangles.upper_transposed();
  const Buffer<int> &order = factors.order->numbering->device_order;
  const Scalars half_way = device.allocate_scalars(a.values.field(), a.shape().rows);
  Kernel &multiply = device.kernel(kernel_file, a.config(), "multiply_upper_by_signs");
  multiply.launch(multiply.cover(rows), rows, order, upper_transposed.pattern->transposed()->on_device().arguments(),
                  upper_transposed.arguments(Transpose::yes), factors.diagonal, equilibration.columns, half_way);
  Reduction reduction(device);
  reduction.run(device.kernel(kernel_file, a.config(), "measure_defect"), rows, a.values.field(), rows, order,
                pattern_as_read(a)->on_device().arguments(), a.arguments(), factors.triangles.lower.arguments(),
                half_way, equilibration.rows, equilibration.columns);
  const auto [of_defect, of_matrix] = reduction.sums();
  if (std::isnan(of_defect.real())) return HUGE_VAL;
  return of_matrix.real() > 0 ? of_defect.real() / of_matrix.real() : 0;
}

double defect_of_scaled(const Matrix &a, const Equilibration &equilibration, const Factors &factors) {
  divide_by_diagonal(factors);
  const double defect = relative_defect(a, equilibration, factors);
  multiply_by_diagonal(factors);
  return defect;
}

}  // namespace

bool has_harmless_defect(const Matrix &a, const Equilibration &equilibration, const Factors &factors) {
  return defect_of_scaled(a, equilibration, factors) <= harmless_defect;
}

ShiftResult eliminate_with_least_defect(const Elimination &elimination, const Equilibration &equilibration,
                                        PivotRule rule, const Factors &factors) {
  const Matrix &a = elimination.matrix();
  rule.sign = sign_for_cg(a, factors);
  ShiftResult result;
  const auto defect_with = [&](double shift) {
    result.relative_shift = rule.relative_shift = shift;
    result.pivots = elimination.by_levels(rule, factors);
    return result.pivots.clean() ? defect_of_scaled(a, equilibration, factors) : HUGE_VAL;
  };
  double best_shift = 0, least_defect = defect_with(0);
  if (least_defect <= harmless_defect) return result;
  for (int exponent = least_exponent; exponent <= most_exponent; ++exponent) {
    const double shift = std::ldexp(1.0, 2 * exponent);
    if (shift >= 2 * least_defect) break;  // it adds about its own size to the defect
    const double defect = defect_with(shift);
    if (defect >= least_defect) continue;
    best_shift = shift;
    least_defect = defect;
  }
  if (result.relative_shift != best_shift) defect_with(best_shift);
  return result;
}

}  // namespace gpupc
