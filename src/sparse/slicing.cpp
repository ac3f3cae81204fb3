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

struct Cut {
  std::vector<Slice> slices;
  std::size_t width = 0;

  void add(int position, int rows, int lanes, int longest) {
    slices.push_back({0, (longest - 1 + lanes) / lanes, position, rows | __builtin_ctz(lanes) << 8});
    width += slices.back().width;
  }
};

}  // namespace

Slicing slice_rows(PatternView pattern, const int *rank, int most_lanes, bool skip_empty_rows) {
  // A lane's entries are read one after another, so a wide slice ends late. Large matrices can hide wider ones.
  const int widest = std::clamp(pattern.entries() / tune("WDIV", 200000), tune("WMIN", 16), 128);
  const int windows = static_cast<int>((pattern.rows + std::int64_t{window_rows - 1}) / window_rows);
  const int parts = part_count(windows, rows_per_thread / window_rows);
  Slicing result;
  result.sorted.resize(pattern.rows);
  std::vector<Cut> in_place(parts), by_length(parts);
  for_each_part(parts, windows, [&](int part, int begin, int end) {
    Cut plain_cut, sorted_cut;
    Lengths length;
    for (int window = begin; window < end; ++window) {
      const int first = window * window_rows, count = std::min(window_rows, pattern.rows - first);
      for (int row = 0; row < count; ++row) length[row] = pattern.length(rank ? rank[first + row] : first + row);
      for (int row = 0; row < count; row += slice_lanes) {
        const int rows = std::min(slice_lanes, count - row);
        plain_cut.add(first + row, rows, 1, *std::max_element(&length[row], &length[row] + rows));
      }
      std::uint16_t *sorted = &result.sorted[first];
      sort_window(length, count, sorted);
      for (int row = 0; row < count && (length[sorted[row]] > 0 || !skip_empty_rows);) {
        const int longest = length[sorted[row]];
        const int lanes = ceil_power_of_two(1.0 * longest / widest, std::min(most_lanes, slice_lanes));
        const int rows = std::min(slice_lanes / lanes, count - row);
        sorted_cut.add(first + row, rows, lanes, longest);
        row += rows;
      }
    }
    in_place[part] = std::move(plain_cut);
    by_length[part] = std::move(sorted_cut);
  });

  std::size_t plain_width = 0, sorted_width = 0;
  for (int part = 0; part < parts; ++part) {
    plain_width += in_place[part].width;
    sorted_width += by_length[part].width;
    for (const Slice &slice : by_length[part].slices) result.shared_rows |= slice.shape >> 8 != 0;
  }
  const bool sort = skip_empty_rows || result.shared_rows || plain_width > sorted_width + sorted_width / 16;
  if (!sort) result.sorted = {};
  int width = 0;
  for (const Cut &cut : sort ? by_length : in_place) {
    for (Slice slice : cut.slices) {
      slice.first = std::exchange(width, width + slice.width);
      result.slices.push_back(slice);
    }
  }
  result.padded_entries = std::size_t{slice_lanes} * width;
  return result;
}

}  // namespace gpupc
