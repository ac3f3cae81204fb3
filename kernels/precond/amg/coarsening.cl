#include "linalg/csr.clh"

// S = I - damping inverse(D) F, on the symmetric pattern of A. F is A with the entries that are not `kept` moved to the
// diagonal. If A is read transposed, so is D. A work-item owns a block row.
kernel void damped_jacobi_matrix(int rows, CSR_PARAMETERS(a), global const uchar *kept,
                                 global const scalar *inverse_diagonal, double damping, global scalar *s_values) {
  const long i = get_global_id(0);
  if (i >= rows) return;
  const Csr a = CSR(a);
  scalar inverse[BLOCK], lumped[BLOCK], result[BLOCK];
  load_block(inverse_diagonal, i, inverse);
  if (a.flags & CSR_TRANSPOSED) transpose(inverse);
  clear_block(lumped);
  long diagonal_at = 0;
  for (long at = a.start[i]; at < a.start[i + 1]; ++at) {
    const int j = a.column[at];
    scalar block[BLOCK];
    block_at(a, i, j, at, block);
    clear_block(result);
    if (j != i && kept[at]) {
      add_product(result, -damping, inverse, block);
    } else {
      for (int e = 0; e < BLOCK; ++e) lumped[e] += block[e];
    }
    store_block(result, s_values, at);
    if (j == i) diagonal_at = at;
  }
  set_diagonal(result, ONE);
  add_product(result, -damping, inverse, lumped);
  store_block(result, s_values, diagonal_at);
}
