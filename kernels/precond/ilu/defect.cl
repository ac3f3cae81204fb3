// The defect A - (I + L) D (I + U) times a vector z of random signs. The scales have the caller's numbering.
#include "device/reduction.clh"
#include "linalg/csr.clh"
#include "precond/random_sign.clh"

// sum += block times block row j of z, which is the random signs times the scale.
INLINE void add_times_signs(scalar *sum, const scalar *block, long j, global const double *scale) {
  for (int e = 0; e < BLOCK; ++e) sum[e % BS] += block[e] * (random_sign(j * BS + e / BS) * scale[j * BS + e / BS]);
}

// t = D (I + U) z. A work-item owns a block row.
kernel void multiply_upper_by_signs(int rows, global const int *order, PATTERN_PARAMETERS(by_rows),
                                    CSR_PARAMETERS(upper), global const scalar *diagonal,
                                    global const double *column_scale, global scalar *t) {
  const long p = get_global_id(0);
  if (p >= rows) return;
  const Csr upper = CSR(upper);
  scalar sum[BS], block[BLOCK];
  for (int r = 0; r < BS; ++r) sum[r] = ZERO;
  set_diagonal(block, ONE);
  add_times_signs(sum, block, order[p], column_scale);
  for (int at = by_rows_start[p]; at < by_rows_start[p + 1]; ++at) {
    fetch_block(upper, p, by_rows_column[at], block);
    add_times_signs(sum, block, order[by_rows_column[at]], column_scale);
  }
  for (int r = 0; r < BS; ++r) {
    scalar product = ZERO;
    for (int c = 0; c < BS; ++c) product += times(diagonal[p * BLOCK + r + BS * c], sum[c]);
    t[p * BS + r] = product;
  }
}

// The 1-norms of A z - (I + L) t and of A z, with the rows scaled.
// The pattern is that of A as it is read. A work-item owns a strided set of block rows.
kernel void measure_defect(int rows, global const int *order, PATTERN_PARAMETERS(pattern), CSR_PARAMETERS(a),
                           CSR_PARAMETERS(lower), global const scalar *t, global const double *row_scale,
                           global const double *column_scale, global scalar *partial) {
  local scalar scratch[2 * GROUP];
  const Csr a = CSR(a);
  double of_defect = 0, of_matrix = 0;
  for (long p = get_global_id(0); p < rows; p += get_global_size(0)) {
    const long i = order[p];
    scalar sum[BS], block[BLOCK];
    for (int r = 0; r < BS; ++r) sum[r] = ZERO;
    for (int at = pattern_start[i]; at < pattern_start[i + 1]; ++at) {
      block_at(a, i, pattern_column[at], at, block);
      add_times_signs(sum, block, pattern_column[at], column_scale);
    }
    for (int r = 0; r < BS; ++r) of_matrix += row_scale[i * BS + r] * magnitude(sum[r]);
    for (long at = lower_start[p]; at < lower_start[p + 1]; ++at) {
      const long first = (long)lower_column[at] * BS;
      for (int e = 0; e < BLOCK; ++e) sum[e % BS] -= times(lower_values[at * BLOCK + e], t[first + e / BS]);
    }
    for (int r = 0; r < BS; ++r) of_defect += row_scale[i * BS + r] * magnitude(sum[r] - t[p * BS + r]);
  }
  store_group_sums(from_real(of_defect), from_real(of_matrix), scratch, partial);
}
