#include "device/reduction.clh"
#include "linalg/csr.clh"

// A diagonal entry is weak if another in its row is over `most_ratio` times as large. So are a_ii and a_jj if a_ij and
// a_ji have a geometric mean of so many times theirs, which no scaling changes.
#define OUTWEIGHED 10

INLINE double size_of_scalar(Csr a, int i, int j) {
  scalar block[BLOCK];
  fetch_block(a, i, j, block);
  return magnitude(block[0]);
}

INLINE bool is_weak_scalar(Csr a, int i, double most_ratio) {
  const double diagonal = size_of_scalar(a, i, i);
  for (int at = a.start[i]; at < a.start[i + 1] && diagonal > 0; ++at) {
    const int j = a.column[at];
    const double ratio = magnitude(a.values[at]) / diagonal;
    if (ratio > most_ratio) return true;
    // One of the two rows has such a ratio, and finds the pair unless only a triangle is stored.
    if (ratio <= OUTWEIGHED && !(a.flags & CSR_MIRRORED)) continue;
    if (ratio * size_of_scalar(a, j, i) > OUTWEIGHED * OUTWEIGHED * size_of_scalar(a, j, j)) return true;
  }
  return diagonal == 0;
}

INLINE bool is_weak_block(Csr a, int i) {
  scalar block[BLOCK];
  fetch_block(a, i, i, block);
  for (int r = 0; r < BS; ++r) {
    double in_row = 0, in_column = 0;
    for (int c = 0; c < BS; ++c) {
      in_row += magnitude(block[r + BS * c]);
      in_column += magnitude(block[c + BS * r]);
    }
    if (in_row == 0 || in_column == 0) return true;
  }
  return false;
}

// A work-item owns a strided set of block rows.
kernel void count_weak_rows(int rows, CSR_PARAMETERS(a), double most_ratio, global scalar *partial) {
  local scalar scratch[2 * GROUP];
  const Csr a = CSR(a);
  int count = 0;
  for (long i = get_global_id(0); i < rows; i += get_global_size(0)) {
    count += BS == 1 ? is_weak_scalar(a, i, most_ratio) : is_weak_block(a, i);
  }
  store_group_sums(from_real(count), ZERO, scratch, partial);
}

// y at to_i = scale_i (x at from_i), for each right-hand side. A null index is the identity. A work-item owns an i.
kernel void move_and_scale(int size, int right_hand_sides, global const int *from, global const double *scale,
                           global const int *to, global const scalar *x, global scalar *y) {
  const long i = get_global_id(0);
  if (i >= size) return;
  for (long side = 0; side < right_hand_sides; ++side) {
    y[side * size + (to ? to[i] : i)] = scale[i] * x[side * size + (from ? from[i] : i)];
  }
}
