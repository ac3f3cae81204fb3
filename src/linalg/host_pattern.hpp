// CSR patterns in host memory, and the operations on them.
#pragma once
#include <algorithm>
#include <cstdint>

#include "base/bulk_array.hpp"
#include "base/threads.hpp"

namespace gpupc {

struct Span {
  const int *first;
  const int *last;
  const int *begin() const { return first; }
  const int *end() const { return last; }
};

// Where each row's entries start, and where the last row's end. They are held elsewhere.
struct RowOffsets {
  int rows = 0;
  const int *start = nullptr;

  int entries() const { return start[rows]; }
  int length(int row) const { return start[row + 1] - start[row]; }
  int row_of(std::size_t entry) const {
    return static_cast<int>(std::upper_bound(start, start + rows, static_cast<int>(entry)) - start - 1);
  }
};

// A pattern, held elsewhere, whose rows have rising columns.
struct PatternView : RowOffsets {
  int columns = 0;
  const int *column = nullptr;

  Span operator[](int row) const { return {column + start[row], column + start[row + 1]}; }
};

// Turns the row lengths in start[1...] into offsets, and returns their total. Throws at 2^31.
int sum_lengths(Indices &start);

struct HostPattern {
  HostPattern(int rows, int column_count) : columns(column_count), start(rows + std::size_t{1}) {}

  PatternView view() const { return {{static_cast<int>(start.size()) - 1, start.data()}, columns, column.data()}; }
  // Turns the row lengths in start[1...] into offsets, and sizes `column`.
  void allocate_rows() { column.resize(sum_lengths(start)); }

  int columns;
  Indices start;
  Indices column;
};

// Builds a pattern from visit(row, emit), which calls emit(column) for each column of the row, in any order.
template <class Visit>
HostPattern build_pattern(int rows, int columns, const Visit &visit) {
  HostPattern pattern(rows, columns);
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

HostPattern transposed(PatternView pattern);
HostPattern pattern_union(PatternView first, PatternView second);
// The upper triangle of a square pattern, and its mirror image.
HostPattern symmetrize_upper(PatternView square);
// The pattern of the blocks that hold an entry. The block size must divide both dimensions.
HostPattern block_pattern(PatternView scalars, int block_size);

}  // namespace gpupc
