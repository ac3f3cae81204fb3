// y = D (base + sign (unit I + S) x) for a sliced matrix S. `base` and the block diagonal D may be absent, and
// `base` may be y. A work-item owns a lane: one block row, or a strided part of a long one, and perhaps a rider.

// Entries whose loads are all issued before the first is used.
#define BATCH (ROW == 1 ? 3 : ROW == 2 || (ROW == 3 && SINGLE) ? 2 : 1)

// The matrix is read once, so it should not push the vectors out of the cache. OpenCL C cannot say so; PTX can.
#if defined(__NV_CL_C_VERSION) && !COMPLEX
#define DEFINE_READ_ONCE(name, type, suffix, constraint)                          \
  INLINE type name(global const type *from) {                                     \
    type value;                                                                   \
    asm("ld.global.cs." suffix " %0, [%1];" : "=" constraint(value) : "l"(from)); \
    return value;                                                                 \
  }
#else
#define DEFINE_READ_ONCE(name, type, suffix, constraint) \
  INLINE type name(global const type *from) { return *from; }
#endif
DEFINE_READ_ONCE(read_offset, short, "s16", "h")
DEFINE_READ_ONCE(read_column, int, "s32", "r")
#if SINGLE
DEFINE_READ_ONCE(read_value, stored, "f32", "f")
#else
DEFINE_READ_ONCE(read_value, stored, "f64", "d")
#endif

INLINE void add_lane(Lane own, bool narrow, global const int *columns, global const stored *values,
                     global const scalar *x, int length, scalar *sum) {
  global const short *offsets = (global const short *)columns + own.first * SLICE + own.lane;
  columns += own.first * SLICE + own.lane;
  values += own.first * SLICE * BLOCK + own.lane;
  const int padding = narrow ? NO_OFFSET : -1;
  // Columns are read one batch ahead, so that the loads from x need not wait for them.
  int column[BATCH];
#pragma unroll
  for (int k = 0; k < BATCH; ++k) {
    column[k] = k >= own.width ? padding : narrow ? read_offset(offsets + k * SLICE) : read_column(columns + k * SLICE);
  }
#pragma unroll 1
  for (int left = own.width; left > 0; left -= BATCH) {
    stored block[BATCH][BLOCK];
    scalar entry[BATCH][ROW];
#pragma unroll
    for (int k = 0; k < BATCH; ++k) {
      for (int e = 0; e < BLOCK; ++e)
        block[k][e] = k < left ? read_value(values + (k * BLOCK + e) * SLICE) : (stored)(0);
    }
    offsets += BATCH * SLICE, columns += BATCH * SLICE, values += BATCH * BLOCK * SLICE;
#pragma unroll
    for (int k = 0; k < BATCH; ++k) {
      clear_row(entry[k]);
      if (column[k] != padding) load_row(x, narrow ? own.row + column[k] : column[k], length, entry[k]);
      column[k] = BATCH + k >= left ? padding
                  : narrow          ? read_offset(offsets + k * SLICE)
                                    : read_column(columns + k * SLICE);
    }
#pragma unroll
    for (int k = 0; k < BATCH; ++k) add_block_times(sum, block[k], entry[k]);
  }
}

// Only kernels say `restrict`: on an inlined function it leaves code that Oclgrind cannot run.
#define PRODUCT_PARAMETERS(ONLY)                                                                            \
  int slice_count, global const int4 *ONLY slices, global const ushort *ONLY sorted, int narrow,            \
      global const int *ONLY columns, global const stored *ONLY values, global const stored *ONLY diagonal, \
      int length, global const scalar *base, double sign, int unit, global const scalar *ONLY x, global scalar *y
#define PRODUCT_ARGUMENTS slice_count, slices, sorted, narrow, columns, values, diagonal, length, base, sign, unit, x, y

// What a row needs beside its entries.
typedef struct {
  scalar x[ROW];
  stored diagonal[BLOCK];
} Own;

INLINE void load_own(global const stored *diagonal, int unit, global const scalar *x, int length, int row, int position,
                     Own *own) {
  clear_row(own->x);
  if (row < 0) return;
  if (unit) load_row(x, row, length, own->x);
  if (!diagonal) return;
  for (int e = 0; e < BLOCK; ++e) own->diagonal[e] = read_value(diagonal + (long)e * (length / BS) + position);
}

INLINE void finish_row(Own *own, bool scale, global const scalar *base, double sign, int row, int length) {
  if (row < 0) return;
  for (int e = 0; e < ROW; ++e) own->x[e] = sign * own->x[e] + (base ? base[row_index(row, length, e)] : ZERO);
  if (scale) scale_row(own->x, own->diagonal);
}

// `scratch` is needed only if some rows are shared by several lanes.
INLINE void multiply_lane(PRODUCT_PARAMETERS(), bool shared_rows, local scalar *scratch) {
  const Lane lane = lane_of(get_global_id(0), slice_count, slices, sorted);
  const int row = lane.part == 0 ? lane.row : -1;
  scalar sum[ROW];
  Own own, rider;
  clear_row(sum);
  if (narrow) {
    add_lane(lane, true, columns, values, x, length, sum);
  } else {
    add_lane(lane, false, columns, values, x, length, sum);
  }
  load_own(diagonal, unit, x, length, row, lane.position, &own);
  load_own(diagonal, unit, x, length, lane.rider, lane.rider_position, &rider);
  if (shared_rows) join_lanes(sum, lane.lanes, row >= 0, scratch);
  for (int e = 0; e < ROW; ++e) own.x[e] += sum[e];
  finish_row(&own, diagonal != 0, base, sign, row, length);
  finish_row(&rider, diagonal != 0, base, sign, lane.rider, length);
#if ROW == 1 && !COMPLEX
  // Stores that fill whole sectors of the cache spare it from fetching them first.
  if (row >= 0 && lane.rider == (row ^ 1)) {
    ((global double2 *)y)[row / 2] = row & 1 ? (double2)(rider.x[0], own.x[0]) : (double2)(own.x[0], rider.x[0]);
    return;
  }
#endif
  if (row >= 0) store_row(own.x, y, row, length);
  if (lane.rider >= 0) store_row(rider.x, y, lane.rider, length);
}

kernel void multiply(PRODUCT_PARAMETERS(restrict)) { multiply_lane(PRODUCT_ARGUMENTS, false, 0); }

kernel void multiply_shared_rows(PRODUCT_PARAMETERS(restrict)) {
  local scalar scratch[ROW * GROUP];
  multiply_lane(PRODUCT_ARGUMENTS, true, scratch);
}
