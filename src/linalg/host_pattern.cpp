#include "linalg/host_pattern.hpp"

#include <climits>
#include <numeric>

#include "linalg/rank_limit.hpp"

namespace gpupc {

int sum_lengths(Indices &start) {
  start[0] = 0;
  const int parts = part_count(start.size(), 8 * rows_per_thread);
  std::vector<std::int64_t> before(parts + 1, 0);
  for_each_part(parts, start.size(), [&](int part, std::size_t begin, std::size_t end) {
    before[part + 1] = std::accumulate(start.data() + begin, start.data() + end, std::int64_t{0});
  });
  std::partial_sum(before.begin(), before.end(), before.begin());
  const std::int64_t total = before.back();
  require_within_rank_limit(total, "entries in a pattern");
  for_each_part(parts, start.size(), [&](int part, std::size_t begin, std::size_t end) {
    auto offset = static_cast<int>(before[part]);
    for (std::size_t row = begin; row < end; ++row) {
      offset += start[row];
      start[row] = offset;
    }
  });
  return static_cast<int>(total);
}

HostPattern transposed(PatternView pattern) {
  HostPattern result(pattern.columns, pattern.rows);
  std::fill(result.start.begin(), result.start.end(), 0);
  for (int at = 0; at < pattern.entries(); ++at) ++result.start[pattern.column[at] + 1];
  result.allocate_rows();
  Indices next = result.start;
  for (int i = 0; i < pattern.rows; ++i) {
    for (const int j : pattern[i]) result.column[next[j]++] = i;
  }
  return result;
}

HostPattern pattern_union(PatternView first, PatternView second) {
  return build_pattern(first.rows, first.columns, [&](int row, const auto &emit) {
    auto [a, a_end] = first[row];
    auto [b, b_end] = second[row];
    while (a < a_end || b < b_end) {
      const int column = b == b_end || (a < a_end && *a < *b) ? *a : *b;
      emit(column);
      if (a < a_end && *a == column) ++a;
      if (b < b_end && *b == column) ++b;
    }
  });
}

HostPattern symmetrize_upper(PatternView square) {
  const HostPattern upper = build_pattern(square.rows, square.columns, [&](int row, const auto &emit) {
    for (const int column : square[row]) {
      if (column >= row) emit(column);
    }
  });
  return pattern_union(upper.view(), transposed(upper.view()).view());
}

HostPattern block_pattern(PatternView scalars, int block_size) {
  return build_pattern(scalars.rows / block_size, scalars.columns / block_size, [&](int row, const auto &emit) {
    // Merges the block's scalar rows. next[r] is where row r goes on, and all columns before `done` are covered.
    thread_local std::vector<int> next;
    const int *start = scalars.start + std::ptrdiff_t{row} * block_size;
    next.assign(start, start + block_size);
    for (int done = 0;;) {
      int least = INT_MAX;
      for (int r = 0; r < block_size; ++r) {
        while (next[r] < start[r + 1] && scalars.column[next[r]] < done) ++next[r];
        if (next[r] < start[r + 1]) least = std::min(least, scalars.column[next[r]]);
      }
      if (least == INT_MAX) return;
      emit(least / block_size);
      done = (least / block_size + 1) * block_size;
    }
  });
}

}  // namespace gpupc
