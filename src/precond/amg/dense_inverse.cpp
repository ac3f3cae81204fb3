#include "precond/amg/dense_inverse.hpp"

#include <cmath>

#include "base/phase.hpp"
#include "linalg/update_queue.hpp"
#include "linalg/vector_operations.hpp"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "precond/amg/dense_inverse";

}  // namespace

bool DenseInverse::set_up(const Matrix &a) {
  const PhaseScope phase(Phase::coarse_solve);
  const Device &device = a.device();
  const Field field = a.values.field();
  const int n = rows_ = a.shape().rows, entries = n * n;
  const auto kernel = [&](std::string_view name) -> Kernel & { return device.kernel(kernel_file, {field}, name); };
  Kernel &expand = kernel("expand"), &choose_pivot = kernel("choose_pivot"), &eliminate = kernel("eliminate");
  Kernel &collect = kernel("collect");

  const Scalars work = device.allocate_scalars(field, 2 * entries);
  const Scalars row = device.allocate_scalars(field, 2 * n), column = device.allocate_scalars(field, n);
  const Buffer<double> terms = device.allocate<double>(entries);
  const Buffer<int> pivot_of_row = device.allocate<int>(n);
  expand.launch(expand.cover(entries), n, a.block.rows, a.pattern->on_device().arguments(), a.values, work, terms,
                pivot_of_row);
  for (int k = 0; k < n; ++k) {
    choose_pivot.launch({1, choose_pivot.group_size()}, n, k, work, terms, pivot_of_row, row, column);
    eliminate.launch(eliminate.cover(2 * entries), n, k, pivot_of_row, row, column, work, terms);
  }
  if (!inverse_ || inverse_.size() != entries) inverse_ = Vector(device, field, entries);
  collect.launch(collect.cover(entries), n, pivot_of_row, work, inverse_.values());
  return std::isfinite(magnitudes(inverse_).sum);
}

void DenseInverse::do_apply(const Vector &x, const Vector &y, Transpose transpose) {
  Kernel &kernel = y.queue().device().kernel(kernel_file, {y.field()}, "multiply_dense");
  kernel.launch({static_cast<std::size_t>(rows_) * y.right_hand_sides(), kernel.group_size()}, rows_, inverse_.values(),
                transpose == Transpose::yes, x.values(), y.values());
}

}  // namespace gpupc
