#include "linalg/block_inverse.clh"
#include "linalg/csr.clh"

// The sum of the magnitudes beside the diagonal in row i, or in its column. The pattern must be symmetric.
enum Line { IN_ROW, IN_COLUMN };
INLINE double off_diagonal_sum(Csr a, int i, enum Line line) {
  double sum = 0;
  for (int at = a.start[i]; at < a.start[i + 1]; ++at) {
    const int j = a.column[at];
    if (j != i) sum += magnitude(a.values[line == IN_ROW ? at : find_entry(a.start, a.column, j, i)]);
  }
  return sum;
}

// The factor that makes a diagonal entry of this size dominate its row or its column, whichever needs less. Fluxes that
// balance make the columns dominant, and a maximum principle the rows.
INLINE double raise_for_dominance(Csr a, int i, double size, double least_dominance) {
  const double for_row = least_dominance * off_diagonal_sum(a, i, IN_ROW) / size;
  if (for_row <= 1) return 1;
  return fmax(1.0, fmin(for_row, least_dominance * off_diagonal_sum(a, i, IN_COLUMN) / size));
}

// inverse_diagonal_i = inverse(a_ii). A scalar a_ii other than 0 is first raised to `least_dominance` times such a sum.
// A work-item owns a block row.
kernel void invert_diagonal(int rows, CSR_PARAMETERS(a), double least_dominance, PivotRule rule,
                            global scalar *inverse_diagonal, global int *status) {
  const long i = get_global_id(0);
  if (i >= rows) return;
  const Csr a = CSR(a);
  scalar block[BLOCK];
  double term_magnitudes[BLOCK];
  fetch_block(a, i, i, block);
  if (BS == 1 && least_dominance > 0 && magnitude(block[0]) > 0) {
    block[0] *= raise_for_dominance(a, i, magnitude(block[0]), least_dominance);
  }
  for (int e = 0; e < BLOCK; ++e) term_magnitudes[e] = magnitude(block[e]);
  scalar inverse[BLOCK];
  report_faults(invert_block(block, term_magnitudes, rule, inverse), i, status);
  store_block(inverse, inverse_diagonal, i);
}
