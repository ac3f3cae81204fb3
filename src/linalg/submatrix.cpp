#include "linalg/submatrix.hpp"

#include "device/scan.hpp"
#include "linalg/rank_limit.hpp"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "linalg/submatrix";

// `b` may be empty.
SharedPattern unite(const Device &device, int rows, int columns, const Pattern &a, const Region &region,
                    const DevicePattern &b) {
  DevicePattern result{device.allocate<int>(rows + std::size_t{1}), {}};
  Kernel &kernel = device.kernel(kernel_file, {}, "unite_rows");
  const auto launch = [&] {
    kernel.launch(kernel.cover(rows), rows, a.on_device().arguments(), region.bounds(), b.arguments(),
                  result.arguments());
  };
  launch();
  const int entries = counts_to_offsets(device, result.start);
  require_within_rank_limit(entries, "entries in a pattern");
  result.column = device.allocate<int>(entries);
  launch();
  return std::make_shared<const Pattern>(device, columns, std::move(result));
}

}  // namespace

SharedPattern pattern_within(const Pattern &pattern, const Region &region) {
  return unite(pattern.device(), region.rows.count, region.columns.count, pattern, region, {});
}

SharedPattern pattern_of_sum(const Pattern &a, const Region &region, const Pattern &b) {
  return unite(b.device(), b.rows(), b.columns(), a, region, b.on_device());
}

Matrix submatrix(const Matrix &a, const Region &region) { return sum_on(a.pattern->within(region), a, region, {}); }

Matrix sum_on(const SharedPattern &pattern, const Matrix &a, const Region &region, const Matrix &b) {
  Matrix c = Matrix::allocate(pattern, a.block, a.values.field());
  const DevicePattern b_pattern = b.pattern ? b.pattern->on_device() : DevicePattern();
  const auto width = static_cast<int>(a.config().block_bytes() / sizeof(double));
  Kernel &kernel = c.device().kernel(kernel_file, {}, "add_entries");
  kernel.launch(kernel.cover(pattern->entries()), pattern->rows(), width, a.pattern->on_device().arguments(), a.values,
                region.bounds(), b_pattern.arguments(), b.values, pattern->on_device().arguments(), c.values);
  return c;
}

}  // namespace gpupc
