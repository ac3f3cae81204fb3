// What a work-item holds of one block row: BS sums for each of the COLUMNS right-hand sides. The right-hand sides
// of a vector lie `length` scalars apart.

#define ROW (BS * COLUMNS)

INLINE long row_index(long row, int length, int e) { return row * BS + e % BS + (long)(e / BS) * length; }

INLINE void clear_row(scalar *sum) {
  for (int e = 0; e < ROW; ++e) sum[e] = ZERO;
}

INLINE void load_row(global const scalar *x, long row, int length, scalar *own) {
  for (int e = 0; e < ROW; ++e) own[e] = x[row_index(row, length, e)];
}

INLINE void store_row(const scalar *own, global scalar *y, long row, int length) {
  for (int e = 0; e < ROW; ++e) y[row_index(row, length, e)] = own[e];
}

INLINE void load_stored(global const stored *values, int stride, stored *block) {
  for (int e = 0; e < BLOCK; ++e) block[e] = values[e * stride];
}

// sum += block x
INLINE void add_block_times(scalar *sum, const stored *block, const scalar *x) {
  for (int side = 0; side < ROW; side += BS) {
    for (int c = 0; c < BS; ++c) {
      for (int r = 0; r < BS; ++r) sum[side + r] += times(from_stored(block[r + BS * c]), x[side + c]);
    }
  }
}

// own = block own
INLINE void scale_row(scalar *own, const stored *block) {
  scalar product[ROW];
  clear_row(product);
  add_block_times(product, block, own);
  for (int e = 0; e < ROW; ++e) own[e] = product[e];
}

// Adds the sums of `lanes` neighbouring work-items into those of the first, which says so with `leads`. All
// work-items of the group must call this. `scratch` holds ROW GROUP scalars.
INLINE void join_lanes(scalar *sum, int lanes, bool leads, local scalar *scratch) {
  const int item = get_local_id(0);
  for (int e = 0; e < ROW; ++e) scratch[e * GROUP + item] = sum[e];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int other = 1; other < (leads ? lanes : 0); ++other) {
    for (int e = 0; e < ROW; ++e) sum[e] += scratch[e * GROUP + item + other];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}
