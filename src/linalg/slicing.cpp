#include "linalg/slicing.hpp"

#include <array>
#include <numeric>

#include "base/phase.hpp"
#include "base/powers_of_two.hpp"
#include "device/status.hpp"
#include "device/tuning.hpp"

namespace gpupc {
namespace {

constexpr int slice_lanes = SLICE_LANES, window_rows = WINDOW_ROWS;

// The rows that are sorted and cut together. Within it, rows and positions count from 0.
struct Window {
  int first_row = 0;
  int rows = 0;
  std::array<int, window_rows> length{};
};

// Consecutive positions of a window.
struct Range {
  int first = 0;
  int count = 0;
};

// The slices of consecutive windows. Their `first` counts from the first of these windows.
struct Cuts {
  std::vector<Slice> slices;
  std::size_t total_width = 0;
  bool shared_rows = false;

  void add(const Window &window, Range rows, int lanes_per_row, int longest, Range empty_rows = {}) {
    const int shape = rows.count << SLICE_ROWS_BIT | empty_rows.count << SLICE_EMPTY_ROWS_BIT |
                      __builtin_ctz(lanes_per_row) << SLICE_LOG_LANES_BIT |
                      empty_rows.first << SLICE_FIRST_EMPTY_ROW_BIT;
    const int width = (longest + lanes_per_row - 1) / lanes_per_row;
    slices.push_back({static_cast<int>(total_width), width, window.first_row + rows.first, shape});
    total_width += width;
    shared_rows |= lanes_per_row > 1;
  }
};

// Longest first, and stable, so that rows of one length stay neighbours.
void sort_by_length(const Window &window, std::uint16_t *sorted) {
  constexpr int buckets = 128;  // the first takes all rows that are too long for the others
  std::array<int, buckets + 1> next{};
  const auto bucket = [&](int row) { return buckets - 1 - std::min(window.length[row], buckets - 1); };
  for (int row = 0; row < window.rows; ++row) ++next[bucket(row) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  for (int row = 0; row < window.rows; ++row) sorted[next[bucket(row)]++] = static_cast<std::uint16_t>(row);
  std::stable_sort(sorted, sorted + next[0], [&](int a, int b) { return window.length[a] > window.length[b]; });
}

// After the sort, the `filled` rows with entries come first and the empty ones after them. The lane of the k-th filled
// row will also write the k-th empty one. If those two are twins (2 m and 2 m + 1), one store writes both, so this
// reorders the empty rows to make twins meet:
//
//   lengths  0 3 2 0 0 0     sorted  1 2 | 0 3 4 5   stays as it is: 1 meets 0, and 2 meets 3
//   lengths  0 2 3 0 0 0     sorted  2 1 | 0 3 4 5   becomes  2 1 | 3 0 4 5
void pair_empty_rows(const Window &window, int filled, std::uint16_t *sorted) {
  const int empty = window.rows - filled;
  const auto twin_of = [&](int k) { return sorted[k] ^ 1; };
  const auto has_empty_twin = [&](int k) {
    return k < filled && twin_of(k) < window.rows && window.length[twin_of(k)] == 0;
  };
  std::array<bool, window_rows> taken{};
  for (int k = 0; k < empty; ++k) {
    if (has_empty_twin(k)) taken[twin_of(k)] = true;
  }
  int next_single = 0;
  for (int k = 0; k < empty; ++k) {
    if (has_empty_twin(k)) {
      sorted[filled + k] = static_cast<std::uint16_t>(twin_of(k));
    } else {
      while (window.length[next_single] > 0 || taken[next_single]) ++next_single;
      sorted[filled + k] = static_cast<std::uint16_t>(next_single++);
    }
  }
}

void cut_in_place(const Window &window, Cuts &cuts) {
  for (int first = 0; first < window.rows; first += slice_lanes) {
    const Range rows{first, std::min(slice_lanes, window.rows - first)};
    const int *length = &window.length[first];
    cuts.add(window, rows, 1, *std::max_element(length, length + rows.count));
  }
}

struct CutRules {
  int widest;  // a row gets more lanes rather than make its slice wider than this
  int most_lanes;
  EmptyRows empty_rows;
};

void cut_by_length(const Window &window, const CutRules &rules, std::uint16_t *sorted, Cuts &cuts) {
  sort_by_length(window, sorted);
  const int *length = window.length.data();
  const int filled = window.rows - static_cast<int>(std::count(length, length + window.rows, 0));
  if (rules.empty_rows == EmptyRows::written) pair_empty_rows(window, filled, sorted);

  int next_empty = rules.empty_rows == EmptyRows::written ? filled : window.rows;
  const auto take_empty_rows = [&] {
    const Range taken{next_empty, std::min(slice_lanes, window.rows - next_empty)};
    next_empty += taken.count;
    return taken;
  };
  for (int first = 0; first < filled;) {
    const int longest = length[sorted[first]];
    const int lanes = ceil_power_of_two(1.0 * longest / rules.widest, rules.most_lanes);
    const Range rows{first, std::min(slice_lanes / lanes, filled - first)};
    cuts.add(window, rows, lanes, longest, take_empty_rows());
    first += rows.count;
  }
  // The empty rows that are left fill slices of width 0, two to a lane.
  while (next_empty < window.rows) {
    const Range rows = take_empty_rows();
    cuts.add(window, rows, 1, 0, take_empty_rows());
  }
}

Slicing join(const std::vector<Cuts> &parts) {
  Slicing result;
  std::vector<std::size_t> first_slice{0}, first_entry{0};
  for (const Cuts &cuts : parts) {
    first_slice.push_back(first_slice.back() + cuts.slices.size());
    first_entry.push_back(first_entry.back() + cuts.total_width);
    result.shared_rows |= cuts.shared_rows;
  }
  result.slices.resize(first_slice.back());
  result.padded_entries = slice_lanes * first_entry.back();
  for_each_part(static_cast<int>(parts.size()), parts.size(), [&](int part, std::size_t, std::size_t) {
    Slice *joined = result.slices.data() + first_slice[part];
    for (Slice slice : parts[part].slices) {
      slice.first += static_cast<int>(first_entry[part]);
      *joined++ = slice;
    }
  });
  return result;
}

// Joins the slices that cut(window, cuts) makes of each window.
template <class Cut>
Slicing cut_windows(RowOffsets pattern, const int *inverse_order, const Cut &cut) {
  const int windows = static_cast<int>((pattern.rows + std::int64_t{window_rows - 1}) / window_rows);
  std::vector<Cuts> parts(part_count(windows, rows_per_thread / window_rows));
  for_each_part(static_cast<int>(parts.size()), windows, [&](int part, int begin, int end) {
    Cuts cuts;
    cuts.slices.reserve(static_cast<std::size_t>(end - begin) * (window_rows / slice_lanes + 1));
    Window window;
    for (int index = begin; index < end; ++index) {
      window.first_row = index * window_rows;
      window.rows = std::min(window_rows, pattern.rows - window.first_row);
      for (int row = 0; row < window.rows; ++row) {
        const int i = window.first_row + row;
        window.length[row] = pattern.length(inverse_order ? inverse_order[i] : i);
      }
      cut(window, cuts);
    }
    parts[part] = std::move(cuts);
  });

  return join(parts);
}

// Returns whether all columns fit.
bool pack_slice_columns(SlicedPattern &sliced) {
  const Device &device = sliced.pattern->device();
  sliced.columns = {};
  sliced.columns =
      device.allocate<char>(sliced.padded_entries * (sliced.short_offsets ? sizeof(cl_short) : sizeof(cl_int)));
  const DeviceStatus too_far(device);
  Kernel &kernel = device.kernel("linalg/slicing", {}, "pack_slice_columns");
  kernel.launch(kernel.cover(sliced.lanes()), sliced.arguments(), sliced.pattern->on_device().arguments(),
                device_order(sliced.numbering), device_inverse_order(sliced.numbering), sliced.short_offsets,
                sliced.columns, too_far.slots());
  return !too_far.read()[0];
}

}  // namespace

Slicing slice_rows(RowOffsets pattern, const int *inverse_order, int most_lanes, EmptyRows empty_rows) {
  const CutRules rules{std::clamp(pattern.entries() / tuning::entries_per_slice_width, tuning::least_slice_width,
                                  tuning::most_slice_width),
                       std::min(most_lanes, slice_lanes), empty_rows};
  // Renumbered rows are a triangle's, whose lengths differ by level, so they are always sorted.
  if (!inverse_order && empty_rows == EmptyRows::written) {
    Slicing in_place = cut_windows(pattern, inverse_order, cut_in_place);
    const std::size_t entries = pattern.entries(), tolerable_padding = entries / 16;
    const auto too_wide = [&](const Slice &slice) { return slice.width > 2 * rules.widest; };
    if (in_place.padded_entries <= entries + tolerable_padding &&
        std::none_of(in_place.slices.begin(), in_place.slices.end(), too_wide)) {
      return in_place;
    }
  }
  BulkArray<std::uint16_t> sorted(pattern.rows);
  Slicing by_length = cut_windows(pattern, inverse_order, [&](const Window &window, Cuts &cuts) {
    cut_by_length(window, rules, &sorted[window.first_row], cuts);
  });
  by_length.sorted = std::move(sorted);
  return by_length;
}

SlicedPattern::SlicedPattern(SharedPattern own_pattern, SharedPermutation own_numbering, int own_most_lanes,
                             EmptyRows empty_rows)
    : pattern(std::move(own_pattern)), numbering(std::move(own_numbering)), most_lanes(own_most_lanes) {
  const PhaseScope phase(Phase::analysis);
  const Slicing slicing =
      slice_rows(pattern->row_offsets(), numbering ? numbering->inverse_order.data() : nullptr, most_lanes, empty_rows);
  padded_entries = slicing.padded_entries;
  shared_rows = slicing.shared_rows;
  slices = pattern->device().upload(slicing.slices);
  if (!slicing.sorted.empty()) sorted = pattern->device().upload(slicing.sorted);
  if (!pack_slice_columns(*this)) {
    short_offsets = false;
    pack_slice_columns(*this);
  }
}

}  // namespace gpupc
