#include "precond/ilu/elimination.hpp"

#include "base/powers_of_two.hpp"
#include "device/tuning.hpp"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "precond/ilu/elimination";

void scale_columns(const Matrix &triangle, const Scalars &diagonal, Transpose diagonal_transpose) {
  const int entries = triangle.pattern->entries();
  Kernel &kernel = triangle.device().kernel(kernel_file, triangle.config(), "scale_columns");
  kernel.launch(kernel.cover(static_cast<std::size_t>(entries) * triangle.block.rows), entries,
                triangle.pattern->on_device().column, diagonal, diagonal_transpose == Transpose::yes, triangle.values);
}

void scale_triangles(const Triangles &triangles, const Scalars &diagonal) {
  scale_columns(triangles.lower, diagonal, Transpose::no);
  if (!triangles.symmetric()) scale_columns(triangles.upper_transposed(), diagonal, Transpose::yes);
}

}  // namespace

Kernel &Elimination::kernel() const { return a_.device().kernel(kernel_file, a_.config(), "factor"); }

// Enough for the off-diagonal entries of the mean pivot in these levels.
int Elimination::lanes_for(const Factors &factors, int first_level, int end_level) const {
  const int rows = factors.order->level_start[end_level] - factors.order->level_start[first_level];
  if (!a_.device().traits().gpu || rows == 0) return 1;
  const double entries = factors.entries_before_level[end_level] - factors.entries_before_level[first_level];
  const int most = std::min(tuning::lanes_per_pivot, static_cast<int>(kernel().group_size()));
  return ceil_power_of_two(entries / rows, most);
}

int Elimination::lanes_for(const Factors &factors, const Stage &stage) const {
  const int first_row = factors.order->level_start[stage.first_level];
  const int end_row = factors.order->level_start[stage.end_level];
  const int usual = lanes_for(factors, stage.first_level, stage.end_level);
  const DeviceTraits &device = a_.device().traits();
  if (!device.gpu || stage.single_group) return usual;
  // A level that leaves the device idle can spare lanes for its longest rows.
  const std::size_t affordable = device.compute_units * tuning::elimination_items_per_unit / (end_row - first_row);
  return std::max(usual, floor_power_of_two(std::min(affordable, kernel().group_size())));
}

void Elimination::launch(const Work &work, const PivotRule &rule, const Factors *from, const Factors &to,
                         const DeviceStatus &status, const Buffer<double> &pivot_thresholds) const {
  const Triangles &old = from ? from->triangles : to.triangles;
  const Scalars old_inverse_diagonal = from ? from->inverse_diagonal : Scalars();
  const Matrix &lower = to.triangles.lower, &upper_transposed = to.triangles.upper_transposed();
  const DevicePattern &lower_by_columns = lower.pattern->transposed()->on_device();
  const DevicePattern &upper_by_rows = upper_transposed.pattern->transposed()->on_device();
  const Scalars upper_values = to.triangles.symmetric() ? Scalars() : upper_transposed.values;
  const bool update_triangles = updated_ == UpdatedEntries::all;
  kernel().launch(work.grid, work.level_start, work.stage.first_level, work.stage.end_level, work.lanes, a_.arguments(),
                  to.order->numbering->device_order, lower_by_columns.arguments(), upper_by_rows.arguments(),
                  old.lower.arguments(), old.upper_transposed().arguments(), old_inverse_diagonal, lower.values,
                  upper_values, to.diagonal, to.inverse_diagonal, update_triangles, rule, status.slots(),
                  pivot_thresholds);
}

PivotStatus Elimination::by_levels(const PivotRule &rule, const Factors &factors,
                                   const Buffer<double> &pivot_thresholds) const {
  const DeviceTraits &device = a_.device().traits();
  const LevelOrder &order = *factors.order;
  const DeviceStatus status(a_.device(), PIVOT_STATUS_SLOTS);
  for (const Stage &stage : plan_stages(order, device, lanes_for(factors, 0, order.level_count()))) {
    const int lanes = lanes_for(factors, stage);
    const Work work{order.device_level_start, stage, lanes, grid_for(stage, order, device, kernel(), lanes)};
    launch(work, rule, &factors, factors, status, pivot_thresholds);
  }
  return PivotStatus::read(status);
}

void Elimination::sweep(const PivotRule &rule, const Factors *from, const Factors &to,
                        const DeviceStatus &status) const {
  const int lanes = lanes_for(to, 0, to.order->level_count());
  const Buffer<int> one_level = a_.device().upload(std::vector<int>{0, to.rows()});
  const Stage all_rows{0, 1, /*single_group=*/false};
  const Work work{one_level, all_rows, lanes, kernel().cover(static_cast<std::size_t>(to.rows()) * lanes)};
  launch(work, rule, from, to, status, {});
}

void divide_by_diagonal(const Factors &factors) { scale_triangles(factors.triangles, factors.inverse_diagonal); }
void multiply_by_diagonal(const Factors &factors) { scale_triangles(factors.triangles, factors.diagonal); }

}  // namespace gpupc
