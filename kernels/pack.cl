// Copies matrices into the layouts and the precision in which they are applied.

// Slots of the status array; as PackReport in src/sparse/csr_matrix.hpp.
#define NONFINITE_ROW 0
#define BEYOND_SINGLE 1

// Within this range and its inverse, what single precision flushes to zero is far below its rounding error.
#define SINGLE_RANGE 0x1p60

INLINE void pack_block(const scalar *block, int row, int in_single, global scalar *values, long first, long stride,
                       global int *status) {
  double largest = 0;
  for (int e = 0; e < BLOCK; ++e) {
    if (in_single) {
      ((global single *)values)[first + e * stride] = to_single(block[e]);
    } else {
      values[first + e * stride] = block[e];
    }
    largest = fmax(largest, magnitude(block[e]));
  }
  if (!status) return;
  if (!block_is_finite(block)) atomic_min(status + NONFINITE_ROW, row);
  if (in_single && largest > SINGLE_RANGE) atomic_min(status + BEYOND_SINGLE, row);
}

// An inverse diagonal block must also have no row or column that vanishes in single precision.
INLINE void pack_diagonal(global const scalar *diagonal, int transposed, int row, int in_single, global scalar *values,
                          long first, long stride, global int *status) {
  scalar block[BLOCK];
  load_block(diagonal, row, block);
  if (transposed) transpose(block);
  pack_block(block, row, in_single, values, first, stride, status);
  for (int k = 0; k < BS; ++k) {
    double in_row = 0, in_column = 0;
    for (int other = 0; other < BS; ++other) {
      in_row = fmax(in_row, magnitude(block[k + BS * other]));
      in_column = fmax(in_column, magnitude(block[other + BS * k]));
    }
    if (in_single && fmin(in_row, in_column) < 1 / SINGLE_RANGE) atomic_min(status + BEYOND_SINGLE, row);
  }
}

// Writes the slices' columns, as 16-bit offsets from the row if `narrow`; *too_far is lowered if one does not fit.
// The pattern's row p is row order[p] of the slices, and rank is the inverse. A work-item owns a lane.
kernel void pack_slice_columns(int slice_count, global const int4 *slices, global const ushort *sorted,
                               PATTERN_PARAMETERS(pattern), global const int *order, global const int *rank, int narrow,
                               global int *columns, global int *too_far) {
  const Lane own = lane_of(get_global_id(0), slice_count, slices, sorted);
  const int p = own.row < 0 ? 0 : rank ? rank[own.row] : own.row;
  const long begin = pattern_start[p], end = own.row < 0 ? begin : pattern_start[p + 1];
  bool fits = true;
  for (int k = 0; k < own.width; ++k) {
    const long at = begin + (long)k * own.lanes + own.part, to = (own.first + k) * SLICE + own.lane;
    const int column = at >= end ? -1 : order ? order[pattern_column[at]] : pattern_column[at];
    if (narrow) {
      fits = fits && (column < 0 || abs(column - own.row) <= SHRT_MAX);
      ((global short *)columns)[to] = column < 0 ? NO_OFFSET : column - own.row;
    } else {
      columns[to] = column;
    }
  }
  if (!fits) atomic_min(too_far, 0);
}

// Writes the slices' values from `source`, and their rows' blocks of `diagonal` if given. A work-item owns a lane.
kernel void pack_slice_values(int slice_count, global const int4 *slices, global const ushort *sorted,
                              PATTERN_PARAMETERS(pattern), global const int *rank, CSR_PARAMETERS(source),
                              global const scalar *diagonal, int diagonal_transposed, int rows, int in_single,
                              global scalar *values, global scalar *packed_diagonal, global int *status) {
  const Csr source = CSR(source);
  const Lane own = lane_of(get_global_id(0), slice_count, slices, sorted);
  const int p = own.row < 0 ? 0 : rank ? rank[own.row] : own.row;
  const long begin = pattern_start[p], end = own.row < 0 ? begin : pattern_start[p + 1];
  for (int k = 0; k < own.width; ++k) {
    const long at = begin + (long)k * own.lanes + own.part;
    scalar block[BLOCK];
    set_diagonal(block, ZERO);
    if (at < end) fetch_block(source, p, pattern_column[at], block);
    pack_block(block, p, in_single, values, (own.first + k) * SLICE * BLOCK + own.lane, SLICE, status);
  }
  if (diagonal && own.row >= 0 && own.part == 0) {
    pack_diagonal(diagonal, diagonal_transposed, p, in_single, packed_diagonal, own.position, rows, status);
  }
  if (diagonal && own.rider >= 0) {
    pack_diagonal(diagonal, diagonal_transposed, rank ? rank[own.rider] : own.rider, in_single, packed_diagonal,
                  own.rider_position, rows, status);
  }
}

// The same for block CSR. A work-item owns a row.
kernel void pack_rows(int rows, PATTERN_PARAMETERS(pattern), CSR_PARAMETERS(source), global const scalar *diagonal,
                      int diagonal_transposed, int in_single, global scalar *values, global scalar *packed_diagonal,
                      global int *status) {
  const Csr source = CSR(source);
  const long p = get_global_id(0);
  if (p >= rows) return;
  for (long at = pattern_start[p]; at < pattern_start[p + 1]; ++at) {
    scalar block[BLOCK];
    fetch_block(source, p, pattern_column[at], block);
    pack_block(block, p, in_single, values, at * BLOCK, 1, status);
  }
  if (diagonal) pack_diagonal(diagonal, diagonal_transposed, p, in_single, packed_diagonal, p * BLOCK, 1, status);
}
