#pragma once
#include <cstdint>
#include <tuple>

#include "opencl/threads.hpp"
#include "sparse/indices.hpp"

namespace gpupc {

struct Span {
  const int *first;
  const int *last;
  const int *begin() const { return first; }
  const int *end() const { return last; }
};

// A CSR pattern, held elsewhere, whose rows have rising columns.
struct PatternView {
  int rows = 0;
  const int *start = nullptr;
  const int *column = nullptr;

  int entries() const { return start[rows]; }
  int length(int row) const { return start[row + 1] - start[row]; }
  Span operator[](int row) const { return {column + start[row], column + start[row + 1]}; }
};

// Turns the row lengths in start[1...] into offsets, and returns their total. Throws at 2^31.
int sum_lengths(Indices &start);

struct Pattern {
  Indices start = Indices(1, 0);
  Indices column;

  PatternView view() const { return {static_cast<int>(start.size()) - 1, start.data(), column.data()}; }
  // Turns the row lengths in start[1...] into offsets, and sizes `column`.
  void allocate_rows() { column.resize(sum_lengths(start)); }
};

// Builds a pattern from visit(row, emit), which calls emit(column) for each column of the row, in any order.
template <class Visit>
Pattern build_pattern(int rows, const Visit &visit) {
  Pattern pattern;
  pattern.start.resize(rows + std::size_t{1});
  for_each_index(rows, [&](int row) {
    int length = 0;
    visit(row, [&](int) { ++length; });
    pattern.start[row + 1] = length;
  });
  pattern.allocate_rows();
  for_each_index(rows, [&](int row) {
    int *first = pattern.column.data() + pattern.start[row], *last = first;
    visit(row, [&](int column) { *last++ = column; });
    if (!std::is_sorted(first, last)) std::sort(first, last);
  });
  return pattern;
}

// What one pass over a pattern tells. The sums are 64-bit hashes of the entries, the same for (i, j) and (j, i).
struct Survey {
  int rows = -1;
  int entries = 0;
  std::uint64_t lower_sum = 0;
  std::uint64_t diagonal_sum = 0;
  std::uint64_t upper_sum = 0;
  int missing_diagonal = -1;  // the first row without one

  bool symmetric() const { return lower_sum == upper_sum; }
  auto key() const { return std::tie(rows, entries, lower_sum, diagonal_sum, upper_sum); }
  bool operator==(const Survey &other) const { return key() == other.key(); }
};
Survey survey(PatternView pattern);

Pattern transposed(PatternView square);
Pattern united(PatternView first, PatternView second);
// The upper triangle and its mirror image.
Pattern mirrored(PatternView square);
// The pattern of the blocks that hold an entry.
Pattern blocked(PatternView scalars, int block_size);

}  // namespace gpupc
