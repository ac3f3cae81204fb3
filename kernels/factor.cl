// Incomplete block factorization A ~ (I + L) D (I + U), with rows numbered by level.
//
// Both triangles are stored as lower ones, by rows: `lower` holds L and `upper` holds the transpose of U. While
// they are computed they hold L D and the transpose of D U, for which every entry follows one rule:
//
//   s_ij = a_ij - sum over k < min(i, j) of s_ik inverse(s_kk) s_kj.
//
// Pivot p owns the diagonal block, column p of L and row p of U. These need only pivots of earlier levels.

// Slots of the status array; as Outcome in src/precond/factorization.hpp. Each holds the lowest row that is hit.
#define ZERO_PIVOT 0
#define OVERFLOW 1
#define INDEFINITE 2

// s -= the sum of the rule. `size`, if given, gains the magnitudes of the terms.
INLINE void eliminate(Csr lower, Csr upper, global const scalar *inverse_diagonal, int i, int j, scalar *s,
                      double *size) {
  int a = lower.start[i], b = upper.start[j];
  const int a_end = lower.start[i + 1], b_end = upper.start[j + 1];
  for (; next_common(lower.column, &a, a_end, upper.column, &b, b_end); ++a, ++b) {
    scalar left[BLOCK], right[BLOCK], multiplier[BLOCK];
    load_block(lower.values, a, left);
    load_block(inverse_diagonal, lower.column[a], right);
    set_diagonal(multiplier, ZERO);
    add_product(multiplier, 1, left, right);
    load_block(upper.values, b, right);
    transpose(right);
    add_product(s, -1, multiplier, right);
    if (!size) continue;
    for (int e = 0; e < BLOCK; ++e) {
      for (int k = 0; k < BS; ++k) size[e] += magnitude(times(multiplier[e % BS + BS * k], right[k + e / BS * BS]));
    }
  }
}

// Applies the rule to the pivots of levels [first_level, end_level), reading the `old` factors and writing the new.
// With one set of factors that is exact; with two, and all rows as one level, it is a Chow-Patel sweep; with no old
// ones it splits A. More than one level needs a single work-group. `lanes` work-items share a pivot's entries.
// A null `upper_values` means that the triangles are the same. `sign`, unless 0, is the sign that pivots must have.
kernel void factor(global const int *level_start, int first_level, int end_level, int lanes, CSR_PARAMETERS(a),
                   global const int *order, PATTERN_PARAMETERS(below), PATTERN_PARAMETERS(beside),
                   CSR_PARAMETERS(old_lower), CSR_PARAMETERS(old_upper), global const scalar *old_inverse_diagonal,
                   global scalar *lower_values, global scalar *upper_values, global scalar *diagonal,
                   global scalar *inverse_diagonal, double shift, double sign, double relative, double absolute,
                   double repair, global int *status, global double *missed) {
  const Csr a = CSR(a), lower = CSR(old_lower), upper = CSR(old_upper);
  const int lane = get_global_id(0) & (lanes - 1), stride = get_global_size(0) / lanes;
  for (int level = first_level; level < end_level; ++level) {
    const int end = level_start[level + 1];
    for (long p = level_start[level] + get_global_id(0) / lanes; p < end; p += stride) {
      const int in_column = below_start[p + 1] - below_start[p];
      const int in_row = upper_values ? beside_start[p + 1] - beside_start[p] : 0;
      scalar s[BLOCK];
      for (int k = lane; k < in_column + in_row; k += lanes) {
        const bool is_lower = k < in_column;
        const int q = is_lower ? below_column[below_start[p] + k] : beside_column[beside_start[p] + k - in_column];
        const int i = is_lower ? q : p, j = is_lower ? p : q;
        fetch_block(a, order[i], order[j], s);
        if (old_inverse_diagonal) eliminate(lower, upper, old_inverse_diagonal, i, j, s, 0);
        if (!is_lower) transpose(s);
        store_block(s, is_lower ? lower_values : upper_values,
                    find_entry(is_lower ? lower.start : upper.start, is_lower ? lower.column : upper.column, q, p));
      }
      if (lane == lanes - 1) {
        double size[BLOCK], threshold = 0;
        scalar inverse[BLOCK];
        fetch_block(a, order[p], order[p], s);
        for (int r = 0; r < BS; ++r) s[r + BS * r] += from_real(shift);
        for (int e = 0; e < BLOCK; ++e) size[e] = magnitude(s[e]);
        if (old_inverse_diagonal) eliminate(lower, upper, old_inverse_diagonal, p, p, s, size);
        store_block(s, diagonal, p);
        const bool finite = block_is_finite(s);
        if (sign != 0 && !is_definite(s, sign)) atomic_min(status + INDEFINITE, (int)p);
        const PivotRule rule = {relative, absolute, repair};
        const int zero_column = invert_block(s, size, rule, inverse, &threshold);
        store_block(inverse, inverse_diagonal, p);
        if (finite && zero_column >= 0) {
          atomic_min(status + ZERO_PIVOT, (int)p * BS + zero_column);
          if (missed) missed[p] = threshold;
        }
        if (!finite || !block_is_finite(inverse)) atomic_min(status + OVERFLOW, (int)p);
      }
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
  }
}

// t_pq = t_pq d_q, with d_q transposed on request: turns L D into L and back. A work-item owns an entry.
kernel void scale_columns(int entries, global const int *column, global const scalar *diagonal, int transposed,
                          global scalar *values) {
  const long at = get_global_id(0);
  if (at >= entries) return;
  scalar entry[BLOCK], scale[BLOCK], product[BLOCK];
  load_block(values, at, entry);
  load_block(diagonal, column[at], scale);
  if (transposed) transpose(scale);
  set_diagonal(product, ZERO);
  add_product(product, 1, entry, scale);
  store_block(product, values, at);
}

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
