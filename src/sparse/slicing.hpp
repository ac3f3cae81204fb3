#pragma once
#include <cstdint>

#include "sparse/pattern.hpp"

namespace gpupc {

// Sliced ELLPACK. A slice is 32 lanes by `width` entries, stored so that neighbouring lanes read neighbouring
// words. It holds rows of about the same length: within each window of 1024 rows they are sorted by length, if that
// saves padding. Long rows are dealt out over 2 to 32 lanes, so that they neither pad nor hold up the others.
// Rows without entries, which are half of a two-colour triangle, ride along with lanes that have work to wait for,
// with their even or odd neighbour where that is possible.
// kernels/slices.cl reads this layout.
constexpr int slice_lanes = 32;
constexpr int window_rows = 1024;

struct Slice {
  int first;     // the sum of the earlier slices' widths
  int width;     // entries a lane
  int position;  // of its first row in the sorted order
  int shape;     // from bit 0: rows (6 bits), riders (6), log2 of the lanes a row (3), first rider in the window
};

struct Slicing {
  BulkArray<Slice> slices;
  BulkArray<std::uint16_t> sorted;  // each position's row within its window; empty if the rows keep their order
  std::size_t padded_entries = 0;
  bool shared_rows = false;
};

// Row i has the length of the pattern's row rank[i], or of its row i if `rank` is null.
Slicing slice_rows(PatternView pattern, const int *rank, int most_lanes, bool skip_empty_rows);

}  // namespace gpupc
