// y = D (base + sign (unit I + S) x) for a sliced matrix S. `base` and the block diagonal D may be absent, and
// `base` may be y. A work-item owns a lane: one block row, or a strided part of a long one.

// Entries whose loads are all issued before the first is used.
#ifndef BATCH
#define BATCH (ROW == 1 ? 8 : ROW == 2 ? 2 : 1)
#endif

INLINE void add_lane(Lane own, bool narrow, global const int *restrict columns, global const stored *restrict values,
                     global const scalar *restrict x, int length, scalar *sum) {
  global const short *offset = (global const short *)columns + own.first * SLICE + own.lane;
  columns += own.first * SLICE + own.lane;
  values += own.first * SLICE * BLOCK + own.lane;
  for (int left = own.width; left > 0; left -= BATCH) {
    int column[BATCH];
    stored block[BATCH][BLOCK];
    scalar entry[BATCH][ROW];
#pragma unroll
    for (int k = 0; k < BATCH; ++k) {
      column[k] = k >= left ? (narrow ? NO_OFFSET : -1) : narrow ? offset[k * SLICE] : columns[k * SLICE];
      for (int e = 0; e < BLOCK; ++e) block[k][e] = k < left ? values[(k * BLOCK + e) * SLICE] : (stored)(0);
    }
#pragma unroll
    for (int k = 0; k < BATCH; ++k) {
      clear_row(entry[k]);
      if (column[k] != (narrow ? NO_OFFSET : -1)) load_row(x, narrow ? own.row + column[k] : column[k], length, entry[k]);
    }
#pragma unroll
    for (int k = 0; k < BATCH; ++k) add_block_times(sum, block[k], entry[k]);
    offset += BATCH * SLICE, columns += BATCH * SLICE, values += BATCH * BLOCK * SLICE;
  }
}

#define PRODUCT_PARAMETERS                                                                                        \
  int slice_count, global const int4 *restrict slices, global const ushort *restrict sorted, int narrow,          \
      global const int *restrict columns, global const stored *restrict values,                                   \
      global const stored *restrict diagonal, int length, global const scalar *base, double sign, int unit,       \
      global const scalar *restrict x, global scalar *y
#define PRODUCT_ARGUMENTS slice_count, slices, sorted, narrow, columns, values, diagonal, length, base, sign, unit, x, y

// `scratch` is needed only if some rows are shared by several lanes.
INLINE void multiply_lane(PRODUCT_PARAMETERS, bool shared_rows, local scalar *scratch) {
  const long slot = get_global_id(0);
  const Lane own = lane_of(slot, slice_count, slices, sorted);
  const bool leads = own.row >= 0 && own.part == 0;
  scalar sum[ROW];
  clear_row(sum);
  if (unit && leads) load_row(x, own.row, length, sum);
  if (narrow) {
    add_lane(own, true, columns, values, x, length, sum);
  } else {
    add_lane(own, false, columns, values, x, length, sum);
  }
  if (shared_rows) join_lanes(sum, own.lanes, leads, scratch);
  if (leads) {
    for (int e = 0; e < ROW; ++e) sum[e] = sign * sum[e] + (base ? base[row_index(own.row, length, e)] : ZERO);
    if (diagonal) {
      stored block[BLOCK];
      load_stored(diagonal + slot / SLICE * SLICE * BLOCK + own.lane, SLICE, block);
      scale_row(sum, block);
    }
    store_row(sum, y, own.row, length);
  }
}

kernel void multiply(PRODUCT_PARAMETERS) { multiply_lane(PRODUCT_ARGUMENTS, false, 0); }

kernel void multiply_shared_rows(PRODUCT_PARAMETERS) {
  local scalar scratch[BS * GROUP];
  multiply_lane(PRODUCT_ARGUMENTS, true, scratch);
}
