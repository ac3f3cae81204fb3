#include "linalg/block_inverse.clh"
#include "linalg/csr.clh"

// inverse_diagonal_i = inverse(a_ii). A work-item owns a block row.
kernel void invert_diagonal(int rows, CSR_PARAMETERS(a), PivotRule rule, global scalar *inverse_diagonal,
                            global int *status) {
  const long i = get_global_id(0);
  if (i >= rows) return;
  const Csr a = CSR(a);
  scalar block[BLOCK];
  double term_magnitudes[BLOCK];
  fetch_block(a, i, i, block);
  for (int e = 0; e < BLOCK; ++e) term_magnitudes[e] = magnitude(block[e]);
  invert_pivot(block, term_magnitudes, rule, i, inverse_diagonal, status);
}
