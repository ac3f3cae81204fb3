// Passes over a matrix as it is stored, for a set-up that needs too few to pay for a sliced copy. The pattern is that
// of the matrix as it is read. A work-item owns a block row, or a strided set of them.
#include "device/reduction.clh"
#include "linalg/csr.clh"
#include "precond/random_sign.clh"

// Row r of what block_at gives, for a matrix that is not transposed.
INLINE void block_row_at(Csr a, int i, int j, long at, int r, scalar *row) {
  if (a.flags == 0) {
    for (int c = 0; c < BS; ++c) row[c] = a.values[at * BLOCK + r + BS * c];
    return;
  }
  // Only an upper triangle is stored.
  const int stored_at = find_entry(a.start, a.column, min(i, j), max(i, j));
  for (int c = 0; c < BS; ++c) {
    const bool is_mirrored = i > j || (i == j && r > c);
    row[c] = stored_at < 0 ? ZERO : a.values[(long)stored_at * BLOCK + (is_mirrored ? c + BS * r : r + BS * c)];
    if (is_mirrored && (a.flags & CSR_HERMITIAN)) row[c] = conjugate(row[c]);
  }
}

// x_i = scale_i times the uneven sign of entry first + i. A null scale is all ones. A work-item owns an entry.
kernel void fill_signs(int size, long first, global const double *scale, global scalar *x) {
  const long i = get_global_id(0);
  if (i < size) x[i] = from_real(uneven_sign(first + i) * (scale ? scale[i] : 1));
}

// y = diag(row_scale) A diag(column_scale) x. A null row scale is all ones. A work-item owns a row of scalars, so that
// neighbours read neighbouring words.
kernel void multiply_scaled(int rows, PATTERN_PARAMETERS(pattern), CSR_PARAMETERS(a), global const double *row_scale,
                            global const double *column_scale, global const scalar *x, global scalar *y) {
  const long own = get_global_id(0), i = own / BS;
  if (i >= rows) return;
  const Csr a = CSR(a);
  scalar sum = ZERO;
  for (long at = pattern_start[i]; at < pattern_start[i + 1]; ++at) {
    const long j = pattern_column[at];
    scalar row[BS];
    block_row_at(a, i, j, at, own % BS, row);
    for (int c = 0; c < BS; ++c) sum += times(row[c], column_scale[j * BS + c] * x[j * BS + c]);
  }
  y[own] = (row_scale ? row_scale[own] : 1) * sum;
}

// y_i = x_i / scale_i. x may be y. A work-item owns an entry.
kernel void unscale(int size, global const double *scale, global const scalar *x, global scalar *y) {
  const long i = get_global_id(0);
  if (i < size) y[i] = x[i] / scale[i];
}

// mean_i = sqrt(first_i second_i). A work-item owns an entry.
kernel void take_geometric_mean(int size, global const double *first, global const double *second,
                                global double *mean) {
  const long i = get_global_id(0);
  if (i < size) mean[i] = sqrt(first[i]) * sqrt(second[i]);
}

// own_i = 1 / the sum of |a_ij| other_j, or 1 for a row of zeros. In the `first` iteration own_i is taken to have been
// 1, and a null `other` is all ones. Leaves two rounds: the largest factor by which an own_i rose or fell; and the sums
// of own_i |a_ij| other_j over the blocks below the diagonal and above it.
kernel void balance(int rows, PATTERN_PARAMETERS(pattern), CSR_PARAMETERS(a), global const double *other, int first,
                    global double *own, global scalar *partial) {
  local scalar scratch[2 * GROUP];
  const Csr a = CSR(a);
  double change = 1, total_below = 0, total_above = 0;
  for (long i = get_global_id(0); i < rows; i += get_global_size(0)) {
    double sum[BS], below[BS], above[BS];
    for (int r = 0; r < BS; ++r) sum[r] = below[r] = above[r] = 0;
    for (long at = pattern_start[i]; at < pattern_start[i + 1]; ++at) {
      const long j = pattern_column[at];
      scalar block[BLOCK];
      block_at(a, i, j, at, block);
      for (int e = 0; e < BLOCK; ++e) {
        const double term = magnitude(block[e]) * (other ? other[j * BS + e / BS] : 1);
        sum[e % BS] += term;
        below[e % BS] += j < i ? term : 0;
        above[e % BS] += j > i ? term : 0;
      }
    }
    for (int r = 0; r < BS; ++r) {
      const double before = first ? 1 : own[i * BS + r], now = sum[r] > 0 ? 1 / sum[r] : 1;
      own[i * BS + r] = now;
      change = fmax(change, fmax(now / before, before / now));
      total_below += now * below[r];
      total_above += now * above[r];
    }
  }
  store_group_pair(REDUCE_MAXIMUM, from_real(change), ZERO, 0, scratch, partial);
  store_group_pair(REDUCE_SUM, from_real(total_below), from_real(total_above), 1, scratch, partial);
}
