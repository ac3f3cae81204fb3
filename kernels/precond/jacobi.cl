#include "linalg/block_inverse.clh"
#include "linalg/csr.clh"

// The sum of the magnitudes beside the diagonal in row i, or in column i if that is smaller. Fluxes that balance make
// the columns dominant, and a maximum principle the rows. The pattern must be symmetric.
INLINE double off_diagonal_sum(Csr a, int i) {
  double in_row = 0, in_column = 0;
  for (int at = a.start[i]; at < a.start[i + 1]; ++at) {
    const int j = a.column[at];
    if (j == i) continue;
    in_row += magnitude(a.values[at]);
    in_column += magnitude(a.values[find_entry(a.start, a.column, j, i)]);
  }
  return fmin(in_row, in_column);
}

// inverse_diagonal_i = inverse(a_ii). A scalar a_ii other than 0 is first raised to `least_dominance` times that sum. A
// work-item owns a block row.
kernel void invert_diagonal(int rows, CSR_PARAMETERS(a), double least_dominance, PivotRule rule,
                            global scalar *inverse_diagonal, global int *status) {
  const long i = get_global_id(0);
  if (i >= rows) return;
  const Csr a = CSR(a);
  scalar block[BLOCK];
  double term_magnitudes[BLOCK];
  fetch_block(a, i, i, block);
  if (BS == 1 && least_dominance > 0 && magnitude(block[0]) > 0) {
    block[0] *= fmax(1.0, least_dominance * off_diagonal_sum(a, i) / magnitude(block[0]));
  }
  for (int e = 0; e < BLOCK; ++e) term_magnitudes[e] = magnitude(block[e]);
  invert_pivot(block, term_magnitudes, rule, i, inverse_diagonal, status);
}
