// The error of approximate triangular solves, on a fixed vector of random signs.
#include "device/reduction.clh"
#include "linalg/csr.clh"
#include "precond/random_sign.clh"

// The vector, in the scale of the unknowns. A work-item owns an entry.
kernel void fill_weighted_signs(int size, global const double *weight, global scalar *x) {
  const long i = get_global_id(0);
  if (i < size) x[i] = from_real(random_sign(i) / weight[i]);
}

// y = base + scale (I + T) x. `base` may be null, or y. A work-item owns a block row.
kernel void multiply_unit_triangle(int rows, CSR_PARAMETERS(t), global const scalar *base, double scale,
                                   global const scalar *x, global scalar *y) {
  const long p = get_global_id(0);
  if (p >= rows) return;
  scalar sum[BS];
  for (int r = 0; r < BS; ++r) sum[r] = x[p * BS + r];
  for (long at = t_start[p]; at < t_start[p + 1]; ++at) {
    for (int c = 0; c < BS; ++c) {
      const scalar entry = x[(long)t_column[at] * BS + c];
      for (int r = 0; r < BS; ++r) sum[r] += times(t_values[at * BLOCK + r + BS * c], entry);
    }
  }
  for (int r = 0; r < BS; ++r) y[p * BS + r] = scale * sum[r] + (base ? base[p * BS + r] : ZERO);
}

// The sum of |weight_i x_i|^2, and the count of those that are not under 3^2. A work-item owns a strided set of
// entries.
kernel void weighted_norm(int size, global const double *weight, global const scalar *x, global scalar *partial) {
  local scalar scratch[2 * GROUP];
  double sum = 0, large = 0;
  for (long i = get_global_id(0); i < size; i += get_global_size(0)) {
    const double term = squared(weight[i] * x[i]);
    sum += term;
    large += !(term < 9);
  }
  store_group_sums(from_real(sum), from_real(large), scratch, partial);
}
