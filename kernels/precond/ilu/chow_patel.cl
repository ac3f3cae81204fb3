#include "device/reduction.clh"
#include "linalg/pattern.clh"

// The squared Frobenius norms of W (next - now) W and of W now W, for a triangle or, with no pattern, for the block
// diagonal. A sweep changes each entry by its residual. A work-item owns a strided set of rows.
kernel void measure_change(int rows, PATTERN_PARAMETERS(t), global const scalar *now, global const scalar *next,
                           global const double *weight, global scalar *partial) {
  local scalar scratch[2 * GROUP];
  double change = 0, size = 0;
  for (long p = get_global_id(0); p < rows; p += get_global_size(0)) {
    const long end = t_start ? t_start[p + 1] : p + 1;
    for (long at = t_start ? t_start[p] : p; at < end; ++at) {
      const long q = t_start ? t_column[at] : p;
      for (int e = 0; e < BLOCK; ++e) {
        const double scale = weight[p * BS + e % BS] * weight[q * BS + e / BS];
        change += squared(scale * (next[at * BLOCK + e] - now[at * BLOCK + e]));
        size += squared(scale * now[at * BLOCK + e]);
      }
    }
  }
  store_group_sums(from_real(change), from_real(size), scratch, partial);
}
