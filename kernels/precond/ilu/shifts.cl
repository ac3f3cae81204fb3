#include "device/reduction.clh"
#include "linalg/csr.clh"

INLINE void add_row_magnitudes(Csr a, int i, int j, double *sum, scalar *block) {
  fetch_block(a, i, j, block);
  for (int e = 0; e < BLOCK; ++e) sum[e % BS] += magnitude(block[e]);
}

// Any shift of the right sign makes such a block definite.
INLINE bool is_definite_but_for_zero_rows(const scalar *block, double sign) {
  scalar filled[BLOCK];
  for (int e = 0; e < BLOCK; ++e) filled[e] = block[e];
  for (int r = 0; r < BS; ++r) {
    double row_size = 0;
    for (int c = 0; c < BS; ++c) row_size += magnitude(block[r + BS * c]);
    if (BS > 1 && row_size == 0) filled[r + BS * r] = from_real(sign);
  }
  return is_definite(filled, sign);
}

// Two rounds of maxima over the rows. The first: what must be added to the diagonal to make it dominant and positive,
// and taken from it to make it dominant and negative. The second: 1 if a diagonal block is not positive definite,
// and 1 if one is not negative definite. A work-item owns a strided set of the factors' block rows.
kernel void measure_dominance(int rows, PATTERN_PARAMETERS(lower), PATTERN_PARAMETERS(upper), global const int *order,
                              CSR_PARAMETERS(a), global scalar *partial) {
  local scalar scratch[2 * GROUP];
  const Csr a = CSR(a);
  double to_positive = 0, to_negative = 0, not_positive = 0, not_negative = 0;
  for (long p = get_global_id(0); p < rows; p += get_global_size(0)) {
    const int i = order[p];
    double sum[BS];
    scalar block[BLOCK];
    for (int r = 0; r < BS; ++r) sum[r] = 0;
    for (int at = lower_start[p]; at < lower_start[p + 1]; ++at) {
      add_row_magnitudes(a, i, order[lower_column[at]], sum, block);
    }
    for (int at = upper_start[p]; at < upper_start[p + 1]; ++at) {
      add_row_magnitudes(a, i, order[upper_column[at]], sum, block);
    }
    add_row_magnitudes(a, i, i, sum, block);
    for (int r = 0; r < BS; ++r) {
      const scalar diagonal = block[r + BS * r];
      to_positive = fmax(to_positive, sum[r] - magnitude(diagonal) - real_part(diagonal));
      to_negative = fmax(to_negative, sum[r] - magnitude(diagonal) + real_part(diagonal));
    }
    if (!is_definite_but_for_zero_rows(block, 1)) not_positive = 1;
    if (!is_definite_but_for_zero_rows(block, -1)) not_negative = 1;
  }
  store_group_pair(REDUCE_MAXIMUM, from_real(to_positive), from_real(to_negative), 0, scratch, partial);
  store_group_pair(REDUCE_MAXIMUM, from_real(not_positive), from_real(not_negative), 1, scratch, partial);
}
