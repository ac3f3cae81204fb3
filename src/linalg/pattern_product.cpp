#include "linalg/pattern_product.hpp"

#include <climits>

#include "base/powers_of_two.hpp"
#include "device/scan.hpp"
#include "device/tuning.hpp"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "linalg/pattern_product";

struct Merge {
  int rows;
  DevicePattern left;  // empty for the identity
  EntryMask kept;
  DevicePattern right;
};

struct LongRows {
  Buffer<int> count;
  Buffer<int> rows;
};

// So that a row of the mean number of terms fits, even if none of them coincide.
int lanes_for(const Merge &merge, int most) {
  constexpr double terms_per_lane = 5;
  const auto mean_length = [](const DevicePattern &pattern) {
    return static_cast<double>(pattern.column.size()) / std::max(static_cast<double>(pattern.start.size()) - 1, 1.0);
  };
  return ceil_power_of_two((merge.left.start ? mean_length(merge.left) : 1) * mean_length(merge.right) / terms_per_lane,
                           most);
}

// Counts if the result has no columns yet, and otherwise writes them.
void launch_merge(const Device &device, const Merge &merge, const LongRows &long_rows, const DevicePattern &result) {
  const auto operands =
      std::make_tuple(merge.left.arguments(), merge.kept, merge.right.arguments(), result.arguments());
  Kernel &for_short = device.kernel(kernel_file, {}, "merge_short_rows");
  const int lanes = lanes_for(merge, std::min(tuning::lanes_per_row_team, static_cast<int>(for_short.group_size())));
  for_short.launch(for_short.cover(static_cast<std::size_t>(merge.rows) * lanes), merge.rows, lanes, operands,
                   long_rows.count, long_rows.rows);

  Kernel &for_long = device.kernel(kernel_file, {}, "merge_long_rows");
  const Grid grid{std::min<std::size_t>(merge.rows, tuning::merge_groups_per_unit * device.traits().compute_units),
                  std::min(for_long.group_size(), tuning::merge_group_size)};
  for_long.launch(grid, operands, long_rows.count, long_rows.rows);
}

SharedPattern merge_rows(const Device &device, const Merge &merge, int columns, std::int64_t most_entries) {
  const LongRows long_rows{device.zeros<int>(1), device.allocate<int>(merge.rows)};
  DevicePattern result{device.allocate<int>(merge.rows + std::size_t{1}), {}};
  launch_merge(device, merge, long_rows, result);
  const int entries = counts_to_offsets(device, result.start);
  if (entries > most_entries || entries == INT_MAX) return nullptr;
  result.column = device.allocate<int>(entries);
  launch_merge(device, merge, long_rows, result);
  return std::make_shared<const Pattern>(device, columns, std::move(result));
}

DevicePattern unsorted_transpose(const Pattern &pattern) {
  const Device &device = pattern.device();
  const int entries = pattern.entries();
  DevicePattern result{device.zeros<int>(pattern.columns() + std::size_t{1}), device.allocate<int>(entries)};
  const Buffer<int> place = device.allocate<int>(entries);
  Kernel &count = device.kernel(kernel_file, {}, "count_columns");
  count.launch(count.cover(entries), entries, pattern.on_device().column, result.start, place);
  counts_to_offsets(device, result.start);
  Kernel &scatter = device.kernel(kernel_file, {}, "scatter_rows");
  scatter.launch(scatter.cover(entries), pattern.rows(), pattern.on_device().arguments(), place, result.arguments());
  return result;
}

}  // namespace

SharedPattern product_pattern(const Device &device, const Pattern &left, const Pattern &right,
                              std::int64_t most_entries, const EntryMask &kept_of_left) {
  return merge_rows(device, {left.rows(), left.on_device(), kept_of_left, right.on_device()}, right.columns(),
                    most_entries);
}

SharedPattern masked_pattern(const Pattern &pattern, const EntryMask &kept) {
  const Device &device = pattern.device();
  DevicePattern result{device.allocate<int>(pattern.rows() + std::size_t{1}), {}};
  Kernel &kernel = device.kernel(kernel_file, {}, "mask_rows");
  const auto launch = [&] {
    kernel.launch(kernel.cover(pattern.rows()), pattern.rows(), pattern.on_device().arguments(), kept,
                  result.arguments());
  };
  launch();
  result.column = device.allocate<int>(counts_to_offsets(device, result.start));
  launch();
  return std::make_shared<const Pattern>(device, pattern.columns(), std::move(result));
}

// A product with the identity sorts the rows.
SharedPattern transpose_on_device(const Pattern &pattern) {
  return merge_rows(pattern.device(), {pattern.columns(), {}, {}, unsorted_transpose(pattern)}, pattern.rows(),
                    pattern.entries());
}

}  // namespace gpupc
