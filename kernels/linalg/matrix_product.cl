// The values of matrices whose patterns are known. A work-item owns a block of the result.
#include "linalg/csr.clh"
#include "linalg/row.clh"

// sum += a b, where a has `inner` columns.
INLINE void add_term(scalar *sum, int inner, global const scalar *a_values, long in_a, global const scalar *b_values,
                     long in_b) {
  global const scalar *a = a_values + in_a * BLOCK_ROWS * inner, *b = b_values + in_b * inner * BLOCK_COLUMNS;
  for (int k = 0; k < inner; ++k) {
    scalar a_column[BLOCK_ROWS];
    for (int r = 0; r < BLOCK_ROWS; ++r) a_column[r] = a[r + BLOCK_ROWS * k];
    for (int c = 0; c < BLOCK_COLUMNS; ++c) {
      const scalar factor = b[k + inner * c];
      for (int r = 0; r < BLOCK_ROWS; ++r) sum[r + BLOCK_ROWS * c] += times(a_column[r], factor);
    }
  }
}

// c_ij = the sum of a_ik b_kj, in rising order of k. The k come from a's row, or from b's column if that is given and
// is the shorter.
kernel void multiply_matrices(int rows, int inner, PATTERN_PARAMETERS(a), global const scalar *a_values,
                              PATTERN_PARAMETERS(b), global const scalar *b_values, PATTERN_PARAMETERS(b_transposed),
                              PATTERN_PARAMETERS(c), global scalar *c_values) {
  const long at = get_global_id(0);
  if (at >= c_start[rows]) return;
  const int i = row_of(c_start, rows, at), j = c_column[at], begin = a_start[i], end = a_start[i + 1];
  scalar sum[BLOCK];
  clear_block(sum);
  if (b_transposed_start && b_transposed_start[j + 1] - b_transposed_start[j] < (end - begin) / 2) {
    for (int term = b_transposed_start[j]; term < b_transposed_start[j + 1]; ++term) {
      const int k = b_transposed_column[term], in_a = find_entry(a_start, a_column, i, k);
      if (in_a >= 0) add_term(sum, inner, a_values, in_a, b_values, find_entry(b_start, b_column, k, j));
    }
  } else {
    for (int in_a = begin; in_a < end; ++in_a) {
      const int in_b = find_entry(b_start, b_column, a_column[in_a], j);
      if (in_b >= 0) add_term(sum, inner, a_values, in_a, b_values, in_b);
    }
  }
  store_block(sum, c_values, at);
}

// The same for a product with too few entries to fill the device. So many neighbouring work-items own a column of a
// block, and share its k.
kernel void multiply_in_teams(int rows, int lanes, int inner, PATTERN_PARAMETERS(a), global const scalar *a_values,
                              PATTERN_PARAMETERS(b), global const scalar *b_values, PATTERN_PARAMETERS(c),
                              global scalar *c_values) {
  local scalar scratch[ROW * GROUP];
  const int team = get_global_id(0) / lanes, lane = get_global_id(0) % lanes;
  const int at = team / BLOCK_COLUMNS, column = team % BLOCK_COLUMNS;
  const bool has_entry = at < c_start[rows], leads = has_entry && lane == 0;
  scalar sum[ROW];
  clear_row(sum);
  if (has_entry) {
    const int i = row_of(c_start, rows, at), j = c_column[at];
    for (long in_a = a_start[i] + lane; in_a < a_start[i + 1]; in_a += lanes) {
      const long in_b = find_entry(b_start, b_column, a_column[in_a], j);
      for (int k = 0; k < (in_b < 0 ? 0 : inner); ++k) {
        const scalar factor = b_values[(in_b * BLOCK_COLUMNS + column) * inner + k];
        for (int r = 0; r < BLOCK_ROWS; ++r) sum[r] += times(a_values[(in_a * inner + k) * BLOCK_ROWS + r], factor);
      }
    }
  }
  join_lanes(sum, lanes, leads, scratch, GROUP);
  if (leads) {
    for (int r = 0; r < BLOCK_ROWS; ++r) c_values[team * BLOCK_ROWS + r] = sum[r];
  }
}

// c_ij = a_ij, or its conjugate.
kernel void copy_entries(int rows, CSR_PARAMETERS(a), int conjugated, PATTERN_PARAMETERS(c), global scalar *c_values) {
  const long at = get_global_id(0);
  if (at >= c_start[rows]) return;
  const Csr a = CSR(a);
  scalar block[BLOCK];
  fetch_block(a, row_of(c_start, rows, at), c_column[at], block);
  for (int e = 0; e < BLOCK && conjugated; ++e) block[e] = conjugate(block[e]);
  store_block(block, c_values, at);
}

// c = diag(row_scale) a diag(column_scale). A null scale is all ones.
kernel void scale_entries(int rows, PATTERN_PARAMETERS(a), global const scalar *a_values,
                          global const double *row_scale, global const double *column_scale, global scalar *c_values) {
  const long at = get_global_id(0);
  if (at >= a_start[rows]) return;
  const long i = row_of(a_start, rows, at), j = a_column[at];
  for (int e = 0; e < BLOCK; ++e) {
    const double of_row = row_scale ? row_scale[i * BLOCK_ROWS + e % BLOCK_ROWS] : 1;
    const double of_column = column_scale ? column_scale[j * BLOCK_COLUMNS + e / BLOCK_ROWS] : 1;
    c_values[at * BLOCK + e] = of_row * a_values[at * BLOCK + e] * of_column;
  }
}
