#include "sparse/slicing.hpp"

#include <array>
#include <numeric>

#include "opencl/device.hpp"

namespace gpupc {
namespace {

using Lengths = std::array<int, window_rows>;

// Longest first, and stable, so that rows of one length stay neighbours.
void sort_window(const Lengths &length, int count, std::uint16_t *sorted) {
  constexpr int buckets = 128;  // the last takes all longer rows
  std::array<int, buckets + 1> next{};
  const auto bucket = [&](int row) { return buckets - 1 - std::min(length[row], buckets - 1); };
  for (int row = 0; row < count; ++row) ++next[bucket(row) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  for (int row = 0; row < count; ++row) sorted[next[bucket(row)]++] = static_cast<std::uint16_t>(row);
  std::stable_sort(sorted, sorted + next[0], [&](int a, int b) { return length[a] > length[b]; });
}

// Reorders the empty rows, which follow the `filled` others, so that each rides with its neighbour where it can.
void pair_riders(const Lengths &length, int filled, int count, std::uint16_t *sorted) {
  const int slots = std::min(filled, count - filled);
  const auto has_partner = [&](int slot) {
    return slot < slots && (sorted[slot] ^ 1) < count && length[sorted[slot] ^ 1] == 0;
  };
  std::array<bool, window_rows> paired{};
  for (int slot = 0; slot < slots; ++slot) paired[sorted[slot] ^ 1] = has_partner(slot);
  for (int slot = 0, single = 0; slot < count - filled; ++slot) {
    if (has_partner(slot)) {
      sorted[filled + slot] = sorted[slot] ^ 1;
    } else {
      while (length[single] > 0 || paired[single]) ++single;
      sorted[filled + slot] = static_cast<std::uint16_t>(single++);
    }
  }
}

struct Cut {
  std::vector<Slice> slices;
  bool shared_rows = false;

  void add(int position, int rows, int lanes, int longest, int first_rider = 0, int riders = 0) {
    const int shape = rows | riders << 6 | __builtin_ctz(lanes) << 12 | first_rider << 15;
    slices.push_back({0, (longest - 1 + lanes) / lanes, position, shape});
    shared_rows |= lanes > 1;
  }
};

// Joins the slices that cut_window(first row, rows, their lengths, cut) makes of each window.
template <class CutWindow>
Slicing cut_windows(PatternView pattern, const int *rank, const CutWindow &cut_window) {
  const int windows = static_cast<int>((pattern.rows + std::int64_t{window_rows - 1}) / window_rows);
  const int parts = part_count(windows, rows_per_thread / window_rows);
  std::vector<Cut> cuts(parts);
  for_each_part(parts, windows, [&](int part, int begin, int end) {
    Cut cut;
    Lengths length{};
    for (int window = begin; window < end; ++window) {
      const int first = window * window_rows, count = std::min(window_rows, pattern.rows - first);
      for (int row = 0; row < count; ++row) length[row] = pattern.length(rank ? rank[first + row] : first + row);
      cut_window(first, count, length, cut);
    }
    cuts[part] = std::move(cut);
  });
  Slicing result;
  result.slices.reserve(std::accumulate(cuts.begin(), cuts.end(), std::size_t{0},
                                        [](std::size_t sum, const Cut &cut) { return sum + cut.slices.size(); }));
  std::size_t width = 0;
  for (const Cut &cut : cuts) {
    for (Slice slice : cut.slices) {
      slice.first = static_cast<int>(std::exchange(width, width + slice.width));
      result.slices.push_back(slice);
    }
    result.shared_rows |= cut.shared_rows;
  }
  result.padded_entries = slice_lanes * width;
  return result;
}

}  // namespace

Slicing slice_rows(PatternView pattern, const int *rank, int most_lanes, bool skip_empty_rows) {
  // A lane's entries are read one after another, so a wide slice ends late. Large matrices can hide wider ones.
  const int widest = std::clamp(pattern.entries() / 200000, 16, 128);
  // Renumbered rows are a triangle's, whose lengths differ by level.
  if (!rank && !skip_empty_rows) {
    Slicing in_place = cut_windows(pattern, rank, [](int first, int count, const Lengths &length, Cut &cut) {
      for (int row = 0; row < count; row += slice_lanes) {
        const int rows = std::min(slice_lanes, count - row);
        cut.add(first + row, rows, 1, *std::max_element(&length[row], &length[row] + rows));
      }
    });
    const auto too_wide = [&](const Slice &slice) { return slice.width > 2 * widest; };
    if (in_place.padded_entries <= pattern.entries() + std::size_t{1} * pattern.entries() / 16 &&
        std::none_of(in_place.slices.begin(), in_place.slices.end(), too_wide)) {
      return in_place;
    }
  }

  BulkArray<std::uint16_t> order(pattern.rows);
  Slicing by_length = cut_windows(pattern, rank, [&](int first, int count, const Lengths &length, Cut &cut) {
    std::uint16_t *sorted = &order[first];
    sort_window(length, count, sorted);
    const int filled = static_cast<int>(count - std::count(length.begin(), length.begin() + count, 0));
    if (!skip_empty_rows) pair_riders(length, filled, count, sorted);
    int empty = skip_empty_rows ? count : filled;  // the next row without entries
    const auto add_with_riders = [&](int row, int rows, int lanes) {
      const int riders = std::min(slice_lanes, count - empty);
      cut.add(first + row, rows, lanes, length[sorted[row]], empty, riders);
      empty += riders;
    };
    for (int row = 0; row < filled;) {
      const int lanes = ceil_power_of_two(1.0 * length[sorted[row]] / widest, std::min(most_lanes, slice_lanes));
      const int rows = std::min(slice_lanes / lanes, filled - row);
      add_with_riders(std::exchange(row, row + rows), rows, lanes);
    }
    while (empty < count) {
      const int rows = std::min(slice_lanes, count - empty);
      add_with_riders(std::exchange(empty, empty + rows), rows, 1);
    }
  });
  by_length.sorted = std::move(order);
  return by_length;
}

}  // namespace gpupc
