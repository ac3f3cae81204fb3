// The vector operations of Krylov methods. A work-item owns a strided set of entries.
#include "device/reduction.clh"
#include "linalg/vector_kernels.h"

#define EACH_ENTRY(i) for (long i = get_global_id(0); i < size; i += get_global_size(0))

// constant + a x + b y + c z, without the terms whose vector is null.
#define COMBINATION_PARAMETERS                                                                            \
  double2 constant_term, double2 a, global const scalar *x, double2 b, global const scalar *y, double2 c, \
      global const scalar *z
#define COMBINATION(i)                                                                                      \
  (from_pair(constant_term) + times(from_pair(a), x ? x[i] : ZERO) + times(from_pair(b), y ? y[i] : ZERO) + \
   times(from_pair(c), z ? z[i] : ZERO))

// w = the combination, and may be one of its vectors.
kernel void combine(int size, COMBINATION_PARAMETERS, global scalar *w) { EACH_ENTRY(i) w[i] = COMBINATION(i); }

// w_i = x_i y_i
kernel void multiply_entries(int size, global const scalar *x, global const scalar *y, global scalar *w) {
  EACH_ENTRY(i) w[i] = times(x[i], y[i]);
}

kernel void copy_range(int size, global const scalar *x, int x_first, global scalar *w, int w_first) {
  EACH_ENTRY(i) w[w_first + i] = x[x_first + i];
}

// w = the combination, and the sums of w_i conj(v_i) and of |w_i|^2. A null v is all zeros.
#define AHEAD 2
kernel void combine_and_measure(int size, COMBINATION_PARAMETERS, global scalar *w, global const scalar *v,
                                global scalar *partial) {
  local scalar scratch[2 * GROUP];
  scalar product = ZERO;
  double norm = 0;
  for (long first = get_global_id(0); first < size; first += AHEAD * get_global_size(0)) {
    scalar own[AHEAD], other[AHEAD];
#pragma unroll
    for (int k = 0; k < AHEAD; ++k) {
      const long i = first + k * get_global_size(0);
      own[k] = i < size ? COMBINATION(i) : ZERO;
      other[k] = i < size && v ? v[i] : ZERO;
    }
#pragma unroll
    for (int k = 0; k < AHEAD; ++k) {
      const long i = first + k * get_global_size(0);
      if (i < size) w[i] = own[k];
      product += times(own[k], conjugate(other[k]));
      norm += squared(own[k]);
    }
  }
  store_group_sums(product, from_real(norm), scratch, partial);
}

// The sums of x_i conj(y_i), or x_i y_i, and of |y_i|^2. A null y is all ones.
kernel void dot_and_norm(int size, global const scalar *x, global const scalar *y, int conjugated,
                         global scalar *partial) {
  local scalar scratch[2 * GROUP];
  scalar product = ZERO;
  double norm = 0;
#pragma unroll 4
  EACH_ENTRY(i) {
    const scalar other = y ? y[i] : ONE;
    product += times(x[i], conjugated ? conjugate(other) : other);
    norm += squared(other);
  }
  store_group_sums(product, from_real(norm), scratch, partial);
}

// The sum of |x_i| in one round, and the largest in a second.
kernel void magnitudes(int size, global const scalar *x, global scalar *partial) {
  local scalar scratch[2 * GROUP];
  double sum = 0, largest = 0;
  EACH_ENTRY(i) {
    sum += magnitude(x[i]);
    largest = fmax(largest, magnitude(x[i]));
  }
  store_group_pair(REDUCE_SUM, from_real(sum), ZERO, 0, scratch, partial);
  store_group_pair(REDUCE_MAXIMUM, from_real(largest), ZERO, 1, scratch, partial);
}

#define MANY_PARAMETERS                                                                               \
  global const scalar *x0, global const scalar *x1, global const scalar *x2, global const scalar *x3, \
      global const scalar *x4, global const scalar *x5, global const scalar *x6, global const scalar *x7

// The sums of w_i conj(x_i), or w_i x_i, for up to MANY_VECTORS vectors x; the others are null. Each pair of results
// takes one round of partial sums, from round `first_round` on.
kernel void dot_many(int size, global const scalar *w, MANY_PARAMETERS, int conjugated, int first_round,
                     global scalar *partial) {
  local scalar scratch[2 * GROUP];
  global const scalar *x[MANY_VECTORS] = {x0, x1, x2, x3, x4, x5, x6, x7};
  scalar sum[MANY_VECTORS];
  for (int k = 0; k < MANY_VECTORS; ++k) sum[k] = ZERO;
  EACH_ENTRY(i) {
    scalar other[MANY_VECTORS];
#pragma unroll
    for (int k = 0; k < MANY_VECTORS; ++k) other[k] = x[k] ? x[k][i] : ZERO;
#pragma unroll
    for (int k = 0; k < MANY_VECTORS; ++k) sum[k] += times(w[i], conjugated ? conjugate(other[k]) : other[k]);
  }
  for (int pair = 0; pair < MANY_VECTORS / 2; ++pair) {
    store_group_pair(REDUCE_SUM, sum[2 * pair], sum[2 * pair + 1], first_round + pair, scratch, partial);
  }
}

// w += the sum of a x over up to MANY_VECTORS vectors x; the others are null.
kernel void add_many(int size, double2 a0, double2 a1, double2 a2, double2 a3, double2 a4, double2 a5, double2 a6,
                     double2 a7, MANY_PARAMETERS, global scalar *w) {
  global const scalar *x[MANY_VECTORS] = {x0, x1, x2, x3, x4, x5, x6, x7};
  const double2 a[MANY_VECTORS] = {a0, a1, a2, a3, a4, a5, a6, a7};
  EACH_ENTRY(i) {
    scalar sum = w[i];
#pragma unroll
    for (int k = 0; k < MANY_VECTORS; ++k) sum += times(from_pair(a[k]), x[k] ? x[k][i] : ZERO);
    w[i] = sum;
  }
}
