#include "linalg/block.clh"

// Splits each inverse diagonal block as right * left. With `square_roots`, a definite block is split by Cholesky, so
// that right is the transpose of left or its conjugate, up to the sign. Otherwise left is the identity. A work-item
// owns a block.
kernel void split_diagonal(int rows, global const scalar *inverse_diagonal, int square_roots, global scalar *left,
                           global scalar *right) {
  const long p = get_global_id(0);
  if (p >= rows) return;
  scalar block[BLOCK], root[BLOCK];
  load_block(inverse_diagonal, p, block);
  set_diagonal(root, ONE);
  const double sign = real_part(block[0]) < 0 ? -1 : 1;
  if (square_roots && is_definite(block, sign)) {
    for (int k = 0; k < BS; ++k) {
      const scalar scale = sqrt(magnitude(block[k + BS * k])) * reciprocal(block[k + BS * k]);
      for (int c = k; c < BS; ++c) root[k + BS * c] = times(scale, block[k + BS * c]);
      for (int r = 0; r < BS; ++r) {
        block[r + BS * k] = r < k ? ZERO : block[r + BS * k] / real_part(root[k + BS * k]);
      }
      for (int c = k + 1; c < BS; ++c) {
        for (int r = k + 1; r < BS; ++r) block[r + BS * c] -= times(block[r + BS * k], root[k + BS * c]);
      }
    }
  }
  store_block(root, left, p);
  store_block(block, right, p);
}
