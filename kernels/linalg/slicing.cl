#include "linalg/pattern.clh"
#include "linalg/slices.clh"

// Writes the slices' columns, or with `short_offsets` their 16-bit distances from the row; *too_far is lowered if one
// does not fit. The pattern's row p is row order[p] of the vectors. A work-item owns a lane.
kernel void pack_slice_columns(SLICES_PARAMETERS(), PATTERN_PARAMETERS(pattern), global const int *order,
                               global const int *inverse_order, int short_offsets, global int *columns,
                               global int *too_far) {
  const Lane own = lane_of(get_global_id(0), slice_count, slices, sorted);
  const int p = pattern_row(own.row, inverse_order);
  const long begin = pattern_start[p], end = own.row < 0 ? begin : pattern_start[p + 1];
  bool fits = true;
  for (int k = 0; k < own.width; ++k) {
    const long at = begin + (long)k * own.lanes + own.part, to = (own.first + k) * SLICE_LANES + own.lane;
    const int column = at >= end ? NO_COLUMN : order ? order[pattern_column[at]] : pattern_column[at];
    if (short_offsets) {
      fits = fits && (column == NO_COLUMN || abs(column - own.row) <= SHRT_MAX);
      ((global short *)columns)[to] = column == NO_COLUMN ? NO_SHORT_OFFSET : column - own.row;
    } else {
      columns[to] = column;
    }
  }
  if (!fits) atomic_min(too_far, 0);
}
