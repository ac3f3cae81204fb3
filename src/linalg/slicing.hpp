// Sliced ELLPACK, which docs/architecture.md draws. A slice is 32 lanes by `width` entries, stored so that neighbouring
// lanes read neighbouring words. It holds rows of about the same length: within each window of 1024 rows they are
// sorted by length, if that saves padding. A long row is dealt out over 2 to 32 lanes, so that it neither pads nor
// holds up the others. Rows without entries, which are half of a two-colour triangle, get no slices of their own where
// that can be avoided: each lane of a slice may also write one such row, if possible its own row's even or odd twin.
#pragma once
#include <cstdint>

#include "linalg/pattern.hpp"
#include "linalg/permutation.hpp"
#include "linalg/slice_layout.h"

namespace gpupc {

// What a product does with the rows of its result where the matrix has no entries.
enum class EmptyRows { written, skipped };

struct Slice {
  int first;     // the sum of the earlier slices' widths
  int width;     // entries a lane
  int position;  // of its first row in the sorted order
  int shape;     // as kernels/linalg/slice_layout.h packs it
};

// A row gets more lanes, up to so many, rather than make its slice wider than this.
struct SliceLimits {
  int lanes_per_row;
  int width;

  bool operator!=(const SliceLimits &other) const {
    return lanes_per_row != other.lanes_per_row || width != other.width;
  }
};

// The limit on the width under which products end soonest.
int widest_slice(const Pattern &pattern, BlockShape block);

// A pattern's slices, with their columns, on the device.
struct SlicedPattern {
  SlicedPattern(SharedPattern own_pattern, SharedPermutation own_numbering, SliceLimits own_limits,
                EmptyRows empty_rows);

  std::size_t lanes() const { return SLICE_LANES * slices.size(); }
  std::size_t bytes() const { return slices.bytes() + sorted.bytes() + columns.bytes(); }
  // For SLICES_PARAMETERS in kernels/linalg/slices.clh.
  auto arguments() const {
    return std::make_tuple(static_cast<int>(slices.size()), std::cref(slices), std::cref(sorted));
  }

  SharedPattern pattern;
  SharedPermutation numbering;  // of the pattern's rows and columns; the slices are in the caller's
  SliceLimits limits;
  Buffer<Slice> slices;
  Buffer<std::uint16_t> sorted;  // each position's row within its window; empty if the rows keep their order
  std::size_t padded_entries = 0;
  bool shared_rows = false;   // some row has several lanes
  bool short_offsets = true;  // `columns` holds 16-bit distances from the row, and not 32-bit columns
  Memory columns;
};

}  // namespace gpupc
