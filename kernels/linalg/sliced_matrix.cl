// y = D (base + scale (I + S) x) for a sliced matrix S. The block diagonal D, `base` and the identity may each be
// absent, and `base` may be y. A work-item owns a lane: one block row, or a strided part of a long one, and perhaps a
// row without entries.
#include "linalg/csr.clh"
#include "linalg/pack.clh"
#include "linalg/row.clh"
#include "linalg/slices.clh"

// Writes the slices' values from `source`, and their rows' blocks of `diagonal` if given.
kernel void pack_slice_values(SLICES_PARAMETERS(), PATTERN_PARAMETERS(pattern), global const int *inverse_order,
                              CSR_PARAMETERS(source), global const scalar *diagonal, int diagonal_transposed, int rows,
                              global stored *values, global stored *packed_diagonal, global int *status) {
  const Csr source = CSR(source);
  const Lane own = lane_of(get_global_id(0), slice_count, slices, sorted);
  const int p = pattern_row(own.row, inverse_order);
  const long begin = pattern_start[p], end = own.row < 0 ? begin : pattern_start[p + 1];
  for (int k = 0; k < own.width; ++k) {
    const long at = begin + (long)k * own.lanes + own.part;
    scalar block[BLOCK];
    clear_block(block);
    if (at < end) block_at(source, p, pattern_column[at], at, block);
    pack_block(block, p, values + (own.first + k) * SLICE_LANES * BLOCK + own.lane, SLICE_LANES, status);
  }
#ifdef BS
  if (diagonal && own.row >= 0 && own.part == 0) {
    pack_diagonal(diagonal, diagonal_transposed, p, packed_diagonal + own.position, rows, status);
  }
  if (diagonal && own.empty_row >= 0) {
    pack_diagonal(diagonal, diagonal_transposed, pattern_row(own.empty_row, inverse_order),
                  packed_diagonal + own.empty_row_position, rows, status);
  }
#endif
}

// Writes the slices' values back in the order of their pattern.
kernel void unpack_slice_values(SLICES_PARAMETERS(), global const int *start, global const int *inverse_order,
                                global const stored *values, global scalar *unpacked) {
  const Lane own = lane_of(get_global_id(0), slice_count, slices, sorted);
  if (own.row < 0) return;
  const int p = pattern_row(own.row, inverse_order);
  global const stored *block = values + own.first * SLICE_LANES * BLOCK + own.lane;
  for (long at = (long)start[p] + own.part; at < start[p + 1]; at += own.lanes, block += SLICE_LANES * BLOCK) {
    for (int e = 0; e < BLOCK; ++e) unpacked[at * BLOCK + e] = from_stored(block[e * SLICE_LANES]);
  }
}

// Entries whose loads are all issued before the first is used.
#if ROW == 1 && INPUT_ROW == 1
#define BATCH 3
#elif (ROW <= 2 && INPUT_ROW <= 2) || (ROW <= 3 && INPUT_ROW <= 3 && SINGLE)
#define BATCH 2
#else
#define BATCH 1
#endif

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

INLINE void add_lane(Lane own, bool short_offsets, global const int *columns, global const stored *values,
                     global const scalar *x, int x_length, scalar *sum) {
  global const short *offsets = (global const short *)columns + own.first * SLICE_LANES + own.lane;
  columns += own.first * SLICE_LANES + own.lane;
  values += own.first * SLICE_LANES * BLOCK + own.lane;
  const int padding = short_offsets ? NO_SHORT_OFFSET : NO_COLUMN;
  // Columns are read one batch ahead, so that the loads from x need not wait for them.
  int column[BATCH];
#pragma unroll
  for (int k = 0; k < BATCH; ++k) {
    column[k] = k >= own.width  ? padding
                : short_offsets ? read_offset(offsets + k * SLICE_LANES)
                                : read_column(columns + k * SLICE_LANES);
  }
#pragma unroll 1
  for (int left = own.width; left > 0; left -= BATCH) {
    stored block[BATCH][BLOCK];
    scalar entry[BATCH][INPUT_ROW];
#pragma unroll
    for (int k = 0; k < BATCH; ++k) {
      for (int e = 0; e < BLOCK; ++e)
        block[k][e] = k < left ? read_value(values + (k * BLOCK + e) * SLICE_LANES) : (stored)(0);
    }
    offsets += BATCH * SLICE_LANES;
    columns += BATCH * SLICE_LANES;
    values += BATCH * BLOCK * SLICE_LANES;
#pragma unroll
    for (int k = 0; k < BATCH; ++k) {
      clear_input_row(entry[k]);
      if (column[k] != padding) load_input_row(x, short_offsets ? own.row + column[k] : column[k], x_length, entry[k]);
      column[k] = BATCH + k >= left ? padding
                  : short_offsets   ? read_offset(offsets + k * SLICE_LANES)
                                    : read_column(columns + k * SLICE_LANES);
    }
#pragma unroll
    for (int k = 0; k < BATCH; ++k) add_block_times(sum, block[k], entry[k]);
  }
}

// Only kernels say `restrict`: on an inlined function it leaves code that Oclgrind cannot run.
#define PRODUCT_PARAMETERS(ONLY)                                                                                \
  SLICES_PARAMETERS(ONLY), int short_offsets, global const int *ONLY columns, global const stored *ONLY values, \
      global const stored *ONLY diagonal, global const scalar *base, double scale, int add_identity,            \
      global const scalar *ONLY x, int x_length, global scalar *y, int y_length
#define PRODUCT_ARGUMENTS                                                                                           \
  slice_count, slices, sorted, short_offsets, columns, values, diagonal, base, scale, add_identity, x, x_length, y, \
      y_length

// A row of y in the making, with its block of D. Only square matrices have D and the identity.
typedef struct {
  scalar y[ROW];
  stored diagonal[BLOCK];
} Result;

INLINE void start_result(Result *result, int row, int position, global const stored *diagonal, int add_identity,
                         global const scalar *x, int length) {
  clear_row(result->y);
#ifdef BS
  if (row < 0) return;
  if (add_identity) load_row(x, row, length, result->y);
  if (!diagonal) return;
  for (int e = 0; e < BLOCK; ++e) result->diagonal[e] = read_value(diagonal + (long)e * (length / BS) + position);
#endif
}

INLINE void finish_result(Result *result, int row, global const stored *diagonal, global const scalar *base,
                          double scale, int length) {
  if (row < 0) return;
  for (int e = 0; e < ROW; ++e) result->y[e] = scale * result->y[e] + (base ? base[row_index(row, length, e)] : ZERO);
#ifdef BS
  if (diagonal) scale_row(result->y, result->diagonal);
#endif
}

// `scratch` is needed only if some rows are shared by several lanes.
INLINE void multiply_lane(PRODUCT_PARAMETERS(), bool shared_rows, local scalar *scratch) {
  const Lane lane = lane_of(get_global_id(0), slice_count, slices, sorted);
  const int row = lane.part == 0 ? lane.row : -1;
  scalar sum[ROW];
  clear_row(sum);
  // Two copies of the loop, so that neither tests the kind of column.
  if (short_offsets) {
    add_lane(lane, /*short_offsets=*/true, columns, values, x, x_length, sum);
  } else {
    add_lane(lane, /*short_offsets=*/false, columns, values, x, x_length, sum);
  }
  Result full, empty;
  start_result(&full, row, lane.position, diagonal, add_identity, x, y_length);
  start_result(&empty, lane.empty_row, lane.empty_row_position, diagonal, add_identity, x, y_length);
  if (shared_rows) join_lanes(sum, lane.lanes, row >= 0, scratch, GROUP);
  for (int e = 0; e < ROW; ++e) full.y[e] += sum[e];
  finish_result(&full, row, diagonal, base, scale, y_length);
  finish_result(&empty, lane.empty_row, diagonal, base, scale, y_length);
#if ROW == 1 && !COMPLEX
  // Stores that fill whole sectors of the cache spare it from fetching them first.
  if (row >= 0 && lane.empty_row == (row ^ 1)) {
    ((global double2 *)y)[row / 2] = row & 1 ? (double2)(empty.y[0], full.y[0]) : (double2)(full.y[0], empty.y[0]);
    return;
  }
#endif
  if (row >= 0) store_row(full.y, y, row, y_length);
  if (lane.empty_row >= 0) store_row(empty.y, y, lane.empty_row, y_length);
}

kernel void multiply(PRODUCT_PARAMETERS(restrict)) { multiply_lane(PRODUCT_ARGUMENTS, /*shared_rows=*/false, 0); }

kernel void multiply_shared_rows(PRODUCT_PARAMETERS(restrict)) {
  local scalar scratch[ROW * GROUP];
  multiply_lane(PRODUCT_ARGUMENTS, /*shared_rows=*/true, scratch);
}
