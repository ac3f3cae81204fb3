#include "linalg/slicing.hpp"

#include <algorithm>

#include "base/phase.hpp"
#include "device/scan.hpp"
#include "device/status.hpp"
#include "device/tuning.hpp"

namespace gpupc {
namespace {

constexpr std::string_view kernel_file = "linalg/slicing";

// With one of the two kernels that cut windows, and its further arguments.
template <class... Arguments>
void cut_slices(SlicedPattern &sliced, std::string_view kernel_name, const Arguments &...arguments) {
  const Pattern &pattern = *sliced.pattern;
  const Device &device = pattern.device();
  const std::size_t windows = (pattern.rows() + std::size_t{WINDOW_ROWS - 1}) / WINDOW_ROWS;
  const Buffer<Slice> by_window = device.allocate<Slice>(pattern.rows());
  const Buffer<int> counts = device.allocate<int>(windows + 1), widths = device.allocate<int>(windows + 1);
  Kernel &cut = device.kernel(kernel_file, {}, kernel_name);
  cut.launch({windows, cut.group_size()}, pattern.rows(), pattern.on_device().start,
             device_inverse_order(sliced.numbering), by_window, counts, widths, arguments...);
  sliced.slices = device.allocate<Slice>(counts_to_offsets(device, counts));
  sliced.padded_entries = std::size_t{SLICE_LANES} * counts_to_offsets(device, widths);
  Kernel &join = device.kernel(kernel_file, {}, "join_windows");
  join.launch({windows, join.group_size()}, by_window, counts, widths, sliced.slices);
}

// Returns false if that would pad too much, or give a slice that holds up the others.
bool cut_in_place(SlicedPattern &sliced) {
  const Pattern &pattern = *sliced.pattern;
  if (pattern.fingerprint().longest_row > 2 * sliced.limits.width) return false;
  cut_slices(sliced, "cut_windows_in_place");
  const std::size_t entries = pattern.entries(), tolerable_padding = entries / 16;
  return sliced.padded_entries <= entries + tolerable_padding;
}

void cut_by_length(SlicedPattern &sliced, EmptyRows empty_rows) {
  const Pattern &pattern = *sliced.pattern;
  const DeviceStatus shared_rows(pattern.device());
  sliced.sorted = pattern.device().allocate<std::uint16_t>(pattern.rows());
  cut_slices(sliced, "cut_windows_by_length", sliced.limits.width, sliced.limits.lanes_per_row,
             empty_rows == EmptyRows::written, sliced.sorted, shared_rows.slots());
  sliced.shared_rows = shared_rows.read()[0].has_value();
}

// Returns whether all columns fit.
bool pack_slice_columns(SlicedPattern &sliced) {
  const Device &device = sliced.pattern->device();
  sliced.columns = {};
  sliced.columns =
      device.allocate<char>(sliced.padded_entries * (sliced.short_offsets ? sizeof(cl_short) : sizeof(cl_int)));
  const DeviceStatus too_far(device);
  Kernel &kernel = device.kernel(kernel_file, {}, "pack_slice_columns");
  kernel.launch(kernel.cover(sliced.lanes()), sliced.arguments(), sliced.pattern->on_device().arguments(),
                device_order(sliced.numbering), device_inverse_order(sliced.numbering), sliced.short_offsets,
                sliced.columns, too_far.slots());
  return !too_far.read()[0];
}

}  // namespace

int widest_slice(const Pattern &pattern, BlockShape block) {
  const int by_scalars = tuning::short_lane_scalars / static_cast<int>(block.scalars());
  const int short_lane = std::clamp(by_scalars, 1, tuning::short_lane_entries);
  return std::clamp(pattern.entries() / tuning::entries_per_slice_width, short_lane, tuning::most_slice_width);
}

SlicedPattern::SlicedPattern(SharedPattern own_pattern, SharedPermutation own_numbering, SliceLimits own_limits,
                             EmptyRows empty_rows)
    : pattern(std::move(own_pattern)), numbering(std::move(own_numbering)), limits(own_limits) {
  const PhaseScope phase(Phase::analysis);
  // Renumbered rows are a triangle's, whose lengths differ by level, so they are always sorted.
  if (numbering || empty_rows == EmptyRows::skipped || !cut_in_place(*this)) cut_by_length(*this, empty_rows);
  if (!pack_slice_columns(*this)) {
    short_offsets = false;
    pack_slice_columns(*this);
  }
}

}  // namespace gpupc
