#include "device/scalar.clh"

// weight_i = |d_ii|^(-1/2): the diagonal scaling under which errors are measured. A zero d_ii gives way to the
// largest entry of its row in the block. A work-item owns a block row.
kernel void diagonal_weights(int rows, global const scalar *diagonal, global double *weight) {
  const long p = get_global_id(0);
  if (p >= rows) return;
  for (int r = 0; r < BS; ++r) {
    double size = magnitude(diagonal[p * BLOCK + r + BS * r]);
    if (size == 0) {
      for (int c = 0; c < BS; ++c) size = fmax(size, magnitude(diagonal[p * BLOCK + r + BS * c]));
    }
    weight[p * BS + r] = size > 0 ? 1 / sqrt(size) : 1;
  }
}
