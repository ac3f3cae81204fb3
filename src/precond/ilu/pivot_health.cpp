#include "precond/ilu/pivot_health.hpp"

#include "device/reduction.hpp"

namespace gpupc {

PivotHealth inspect_pivots(const Matrix &a, const Equilibration &equilibration, const Factors &factors) {
  constexpr std::size_t rounds = 3;
  Kernel &kernel = a.device().kernel("precond/ilu/pivot_health", a.config(), "inspect_pivots");
  Reduction reduction(a.device());
  const Grid grid = reduction.prepare(kernel, factors.rows(), a.values.field(), rounds);
  kernel.launch(grid, factors.rows(), factors.order->numbering->device_order, a.arguments(), equilibration.rows,
                equilibration.columns, factors.diagonal, factors.inverse_diagonal, reduction.partial_results());
  reduction.fetch();
  const auto [growth, cancellation] = reduction.maxima(0);
  const auto [diagonal_not_positive, diagonal_not_negative] = reduction.maxima(1);
  const auto [pivots_not_positive, pivots_not_negative] = reduction.maxima(2);
  return {growth, cancellation, diagonal_not_positive == 0 || diagonal_not_negative == 0,
          pivots_not_positive == 0 || pivots_not_negative == 0};
}

}  // namespace gpupc
