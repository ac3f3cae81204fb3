#include "sparse/pattern.hpp"

#include <climits>
#include <mutex>
#include <numeric>

#include "opencl/error.hpp"

namespace gpupc {
namespace {

std::uint64_t pair_hash(int smaller, int larger) {
  std::uint64_t bits = (static_cast<std::uint64_t>(smaller) << 32 | static_cast<std::uint32_t>(larger)) + 1;
  bits *= 0x9E3779B97F4A7C15U;
  bits = (bits ^ (bits >> 32)) * 0xD6E8FEB86659FD93U;
  return bits ^ (bits >> 32);
}

}  // namespace

int sum_lengths(Indices &start) {
  start[0] = 0;
  const int parts = part_count(start.size(), 8 * rows_per_thread);
  std::vector<std::int64_t> before(parts + 1, 0);
  for_each_part(parts, start.size(), [&](int part, std::size_t begin, std::size_t end) {
    before[part + 1] = std::accumulate(start.data() + begin, start.data() + end, std::int64_t{0});
  });
  std::partial_sum(before.begin(), before.end(), before.begin());
  const std::int64_t total = before.back();
  if (total > INT_MAX) {
    throw Error(Cause::too_large,
                text("A pattern needs ", total, " entries, but the limit is ", INT_MAX, " a rank. Use more ranks"));
  }
  for_each_part(parts, start.size(), [&](int part, std::size_t begin, std::size_t end) {
    auto offset = static_cast<int>(before[part]);
    for (std::size_t row = begin; row < end; ++row) start[row] = offset += start[row];
  });
  return static_cast<int>(total);
}

Survey survey(PatternView pattern) {
  Survey whole{pattern.rows, pattern.entries()};
  std::mutex turn;
  for_each_part(part_count(pattern.rows, rows_per_thread), pattern.rows, [&](int, int begin, int end) {
    Survey own;
    for (int i = begin; i < end; ++i) {
      const int *at = pattern[i].first, *last = pattern[i].last;
      for (; at < last && *at < i; ++at) own.lower_sum += pair_hash(*at, i);
      if (at < last && *at == i) {
        own.diagonal_sum += pair_hash(i, *at++);
      } else if (own.missing_diagonal < 0) {
        own.missing_diagonal = i;
      }
      for (; at < last; ++at) own.upper_sum += pair_hash(i, *at);
    }
    const std::lock_guard<std::mutex> lock(turn);
    whole.lower_sum += own.lower_sum;
    whole.diagonal_sum += own.diagonal_sum;
    whole.upper_sum += own.upper_sum;
    if (own.missing_diagonal >= 0 && (whole.missing_diagonal < 0 || own.missing_diagonal < whole.missing_diagonal)) {
      whole.missing_diagonal = own.missing_diagonal;
    }
  });
  return whole;
}

Pattern transposed(PatternView square) {
  Pattern result;
  result.start.assign(square.rows + std::size_t{1}, 0);
  for (int at = 0; at < square.entries(); ++at) ++result.start[square.column[at] + 1];
  result.allocate_rows();
  Indices next = result.start;
  for (int i = 0; i < square.rows; ++i) {
    for (const int j : square[i]) result.column[next[j]++] = i;
  }
  return result;
}

Pattern united(PatternView first, PatternView second) {
  return build_pattern(first.rows, [&](int row, const auto &emit) {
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

Pattern mirrored(PatternView square) {
  const Pattern upper = build_pattern(square.rows, [&](int row, const auto &emit) {
    for (const int column : square[row]) {
      if (column >= row) emit(column);
    }
  });
  return united(upper.view(), transposed(upper.view()).view());
}

Pattern blocked(PatternView scalars, int block_size) {
  return build_pattern(scalars.rows / block_size, [&](int row, const auto &emit) {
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
