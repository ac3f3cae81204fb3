#include "precond/amg/dense_inverse.hpp"

#include <cmath>

#include "base/phase.hpp"
#include "device/tuning.hpp"
#include "linalg/update_queue.hpp"
#include "linalg/vector_operations.hpp"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "precond/amg/dense_inverse";

}  // namespace

bool DenseInverse::set_up(const Matrix &a, const Vector &energies, const DeviceStatus &repairs, Pivoting pivoting) {
  const PhaseScope phase(Phase::coarse_solve);
  const Device &device = a.device();
  const Field field = a.values.field();
  const int n = rows_ = a.shape().rows, entries = n * n;
  const auto kernel = [&](std::string_view name) -> Kernel & { return device.kernel(kernel_file, {field}, name); };
  Kernel &expand = kernel("expand"), &in_panel = kernel("eliminate_in_panel");
  Kernel &pivot_rows = kernel("find_pivot_rows"), &beyond_panel = kernel("eliminate_beyond_panel");
  Kernel &collect = kernel("collect");

  const Scalars work = device.allocate_scalars(field, 2 * entries), pivot_scale = device.allocate_scalars(field, n);
  const Scalars in_pivot_rows = device.allocate_scalars(field, 2 * n * tuning::dense_panel_columns);
  const Buffer<double> terms = device.allocate<double>(entries);
  const Buffer<int> row_is_used = device.allocate<int>(n), pivot_row = device.allocate<int>(n);
  const auto elimination = std::tie(n, work, terms, row_is_used, pivot_row, pivot_scale);
  expand.launch(expand.cover(entries), elimination, a.block.rows, a.pattern->on_device().arguments(), a.values);
  for (int first = 0; first < n; first += tuning::dense_panel_columns) {
    const int end = std::min(first + tuning::dense_panel_columns, n), later_columns = 2 * n - end;
    in_panel.launch({1, in_panel.group_size()}, elimination, first, end, pivoting == Pivoting::diagonal,
                    energies.values(), repairs.slots());
    pivot_rows.launch(pivot_rows.cover(later_columns), elimination, first, end, in_pivot_rows);
    beyond_panel.launch(beyond_panel.cover(n * later_columns), elimination, first, end, in_pivot_rows);
  }
  if (!inverse_ || inverse_.size() != entries) inverse_ = Vector(device, field, entries);
  collect.launch(collect.cover(entries), elimination, inverse_.values());
  return std::isfinite(magnitudes(inverse_).sum);
}

void DenseInverse::do_apply(const Vector &x, const Vector &y, Transpose transpose) {
  Kernel &kernel = y.queue().device().kernel(kernel_file, {y.field()}, "multiply_dense");
  kernel.launch({static_cast<std::size_t>(rows_) * y.right_hand_sides(), kernel.group_size()}, rows_, inverse_.values(),
                transpose == Transpose::yes, x.values(), y.values());
}

}  // namespace gpupc
