// Incomplete block factorization A ~ (I + L) D (I + U), with rows numbered by level.
//
// Both triangles are stored as lower ones, by rows: `lower` holds L and `upper` holds the transpose of U. While
// they are computed they hold L D and the transpose of D U, for which every entry follows one rule:
//
//   s_ij = a_ij - sum over k < min(i, j) of s_ik inverse(s_kk) s_kj.
//
// Pivot p owns the diagonal block, column p of L and row p of U. These need only pivots of earlier levels.
#include "linalg/block_inverse.clh"
#include "precond/ilu/update_rule.clh"

// Whether A has only zeros between the pivot p and these later ones, in its row or else in its column.
INLINE bool is_uncoupled(Csr a, global const int *order, int p, global const int *later, int count, bool in_row) {
  for (int k = 0; k < count; ++k) {
    scalar block[BLOCK];
    fetch_block(a, order[in_row ? p : later[k]], order[in_row ? later[k] : p], block);
    for (int e = 0; e < BLOCK; ++e) {
      if (magnitude(block[e]) != 0) return false;
    }
  }
  return true;
}

// Whether elimination has left the pivot of block row i about as A has it. If that is nearly singular all the same, as
// under a large penalty along one direction, it is no sign of a floating part.
INLINE bool is_much_as_given(Csr a, int i, const scalar *inverse_pivot) {
  scalar given[BLOCK], trace = ZERO;
  fetch_block(a, i, i, given);
  for (int e = 0; e < BLOCK; ++e) trace += times(given[e], inverse_pivot[e / BS + BS * (e % BS)]);
  return magnitude(trace) > 0.5 * BS && magnitude(trace) < 100 * BS;
}

// Ties the unknowns of block row i to the ground, by adding A's diagonal entries to the pivot s. Where such an entry is
// zero, as a multiplier's is, the block's own terms give the size.
INLINE void ground(Csr a, int i, const double *own_terms, scalar *s) {
  scalar given[BLOCK];
  fetch_block(a, i, i, given);
  for (int r = 0; r < BS; ++r) {
    const scalar entry = given[r + BS * r];
    s[r + BS * r] += magnitude(entry) > 0 ? entry : from_real(-own_terms[r]);
  }
}

// Applies the rule to the pivots of levels [first_level, end_level), reading the `old` factors and writing the new.
// With one set of factors that is exact; with two, and all rows as one level, it is a Chow-Patel sweep; with no old
// ones it splits A. More than one level needs a single work-group. `lanes` work-items share a pivot's entries.
// A null `upper_values` means that the triangles are the same. `pivot_thresholds` may be null.
kernel void factor(global const int *level_start, int first_level, int end_level, int lanes, CSR_PARAMETERS(a),
                   global const int *order, PATTERN_PARAMETERS(lower_by_columns), PATTERN_PARAMETERS(upper_by_rows),
                   CSR_PARAMETERS(old_lower), CSR_PARAMETERS(old_upper), global const scalar *old_inverse_diagonal,
                   global scalar *lower_values, global scalar *upper_values, global scalar *diagonal,
                   global scalar *inverse_diagonal, int update_triangles, PivotRule rule, global int *status,
                   global double *pivot_thresholds) {
  const Csr a = CSR(a), lower = CSR(old_lower), upper = CSR(old_upper);
  const int lane = get_global_id(0) & (lanes - 1), stride = get_global_size(0) / lanes;
  for (int level = first_level; level < end_level; ++level) {
    const int end = level_start[level + 1];
    for (long p = level_start[level] + get_global_id(0) / lanes; p < end; p += stride) {
      const int column_begin = lower_by_columns_start[p], row_begin = upper_by_rows_start[p];
      const int in_column = lower_by_columns_start[p + 1] - column_begin;
      const int in_row = upper_values ? upper_by_rows_start[p + 1] - row_begin : 0;
      scalar s[BLOCK];
      for (int k = lane; k < in_column + in_row; k += lanes) {
        const bool is_lower = k < in_column;
        const int q =
            is_lower ? lower_by_columns_column[column_begin + k] : upper_by_rows_column[row_begin + k - in_column];
        const int i = is_lower ? q : p, j = is_lower ? p : q;
        fetch_block(a, order[i], order[j], s);
        if (old_inverse_diagonal && update_triangles) eliminate(lower, upper, old_inverse_diagonal, i, j, s, 0);
        if (!is_lower) transpose(s);
        store_block(s, is_lower ? lower_values : upper_values,
                    find_entry(is_lower ? lower.start : upper.start, is_lower ? lower.column : upper.column, q, p));
      }
    }
    // Neighbouring work-items take the diagonal blocks, from the last on, as those may have had no entries.
    for (long p = level_start[level] + (get_global_size(0) - 1 - get_global_id(0)); p < end; p += get_global_size(0)) {
      const int column_begin = lower_by_columns_start[p], row_begin = upper_by_rows_start[p];
      const int in_column = lower_by_columns_start[p + 1] - column_begin;
      const int in_row = upper_values ? upper_by_rows_start[p + 1] - row_begin : 0;
      scalar s[BLOCK];
      double term_magnitudes[BLOCK];
      fetch_block(a, order[p], order[p], s);
      for (int e = 0; e < BLOCK; ++e) s[e] *= 1 + rule.relative_shift;
      for (int r = 0; r < BS; ++r) s[r + BS * r] += from_real(rule.shift);
      for (int e = 0; e < BLOCK; ++e) term_magnitudes[e] = magnitude(s[e]);
      if (old_inverse_diagonal) eliminate(lower, upper, old_inverse_diagonal, p, p, s, term_magnitudes);
      double own_terms[BS];
      for (int r = 0; r < BS; ++r) own_terms[r] = term_magnitudes[r + BS * r];
      // Where the factors of a floating part are exact, its last pivot is the rounding of all levels before it.
      const double rounding = fmax(rule.relative, level * DBL_EPSILON);
      const double floating = rule.floating > 0 ? fmax(rule.floating, rounding) : -1;
      scalar inverse[BLOCK];
      Inversion found;
      for (bool grounded = false;; grounded = true) {
        store_block(s, diagonal, p);
        found = invert_block(s, term_magnitudes, rule, inverse);
        if (grounded || found.least_fraction > floating) break;
        if (BS > 1 && found.least_fraction > rounding && is_much_as_given(a, order[p], inverse)) break;
        const bool ends_its_part =
            is_uncoupled(a, order, p, lower_by_columns_column + column_begin, in_column, /*in_row=*/false) ||
            (upper_values && is_uncoupled(a, order, p, upper_by_rows_column + row_begin, in_row, /*in_row=*/true));
        if (!ends_its_part) break;
        load_block(diagonal, p, s);
        ground(a, order[p], own_terms, s);
        for (int e = 0; e < BLOCK; ++e) term_magnitudes[e] = magnitude(s[e]);
        atomic_min(status + PIVOT_GROUNDED, order[p]);
        atomic_dec(status + PIVOT_GROUNDED_COUNT);
      }
      store_block(inverse, inverse_diagonal, p);
      report_faults(found, p, status);
      if (pivot_thresholds) pivot_thresholds[p] = found.threshold;
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
  }
}

// t_pq = t_pq d_q, with d_q transposed on request: turns L D into L and back. A work-item owns a row of an entry.
kernel void scale_columns(int entries, global const int *column, global const scalar *diagonal, int transposed,
                          global scalar *values) {
  const long at = get_global_id(0) / BS;
  if (at >= entries) return;
  global scalar *row = values + at * BLOCK + get_global_id(0) % BS;
  global const scalar *scale = diagonal + (long)column[at] * BLOCK;
  scalar given[BS];
  for (int k = 0; k < BS; ++k) given[k] = row[BS * k];
  for (int c = 0; c < BS; ++c) {
    scalar sum = ZERO;
    for (int k = 0; k < BS; ++k) sum += times(given[k], scale[transposed ? c + BS * k : k + BS * c]);
    row[BS * c] = sum;
  }
}
