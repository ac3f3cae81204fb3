// Gauss-Jordan elimination on `work` = [A I], which has 2 n columns of n scalars. No rows are swapped: step k clears
// column k with the row pivot_row[k], which it multiplies by pivot_scale[k]. The column itself stays, as the step's
// multipliers. `terms` holds the sum of the magnitudes that made each entry of the left half.
// In the rows that are used, column k holds the other entries of the mode whose energy its pivot is.
#include "device/reduction.clh"
#include "linalg/pattern.clh"
#include "precond/amg/null_mode.clh"

// An entry that is this small beside its terms is no pivot while there is another. It may be all rounding.
#define CANCELLED 1e-9
// The diagonal is the pivot unless it is this much smaller than the largest candidate.
#define DIAGONAL_PREFERENCE 1e3

#define ELIMINATION_PARAMETERS                                                                      \
  int n, global scalar *work, global double *terms, global int *row_is_used, global int *pivot_row, \
      global scalar *pivot_scale

// A work-item owns an entry of A.
kernel void expand(ELIMINATION_PARAMETERS, int block_size, PATTERN_PARAMETERS(a), global const scalar *a_values) {
  const int at = get_global_id(0), i = at % n, j = at / n;
  if (j >= n) return;
  const long block = find_entry(a_start, a_column, i / block_size, j / block_size);
  const scalar entry = block < 0 ? ZERO : a_values[(block * block_size + j % block_size) * block_size + i % block_size];
  work[at] = entry;
  work[n * n + at] = from_real(i == j);
  terms[at] = magnitude(entry);
  if (j == 0) row_is_used[i] = false;
}

// Leaves the best row for step k in candidates[0], and its merit in merits[0]. That is positive unless the column has
// cancelled.
INLINE void choose_pivot(int n, int k, global const scalar *work, global const double *terms,
                         global const int *row_is_used, local double *merits, local int *candidates) {
  const int item = get_local_id(0), items = get_local_size(0);
  double best = -2;
  int chosen = 0;
  for (int i = item; i < n; i += items) {
    const double size = magnitude(work[n * k + i]);
    const double if_cancelled = i == k ? 0.0 : -1.0, if_sound = i == k ? DIAGONAL_PREFERENCE * size : size;
    const double merit = size > CANCELLED * terms[n * k + i] ? if_sound : if_cancelled;
    if (row_is_used[i] || merit <= best) continue;
    best = merit;
    chosen = i;
  }
  merits[item] = best;
  candidates[item] = chosen;
  for (int span = items / 2; span > 0; span /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < span && merits[item + span] > merits[item]) {
      merits[item] = merits[item + span];
      candidates[item] = candidates[item + span];
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

// Step k, with the pivot in row p, on the later columns before `end`. The whole work-group calls it.
INLINE void eliminate(int n, int k, int p, scalar scale, int end, global scalar *work, global double *terms) {
  const int item = get_local_id(0), items = get_local_size(0);
  for (int j = k + 1 + item; j < end; j += items) {
    work[n * j + p] = times(work[n * j + p], scale);
    terms[n * j + p] += magnitude(times(work[n * k + p], work[n * j + p]));
  }
  barrier(CLK_GLOBAL_MEM_FENCE);
  for (int i = item; i < n; i += items) {
    const scalar multiplier = work[n * k + i];
    for (int j = k + 1; j < end && i != p; ++j) {
      const scalar term = times(multiplier, work[n * j + p]);
      work[n * j + i] -= term;
      terms[n * j + i] += magnitude(term);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

// The diagonal energy of the mode of step k. The whole work-group calls it.
INLINE double diagonal_energy(int n, int k, global const scalar *work, global const int *pivot_row,
                              global const scalar *energies, local scalar *scratch) {
  double sum = 0;
  for (int j = get_local_id(0); j <= k; j += get_local_size(0)) {
    sum += (j < k ? squared(work[n * k + pivot_row[j]]) : 1) * magnitude(energies[j]);
  }
  reduce_in_group(REDUCE_SUM, from_real(sum), ZERO, scratch);
  barrier(CLK_LOCAL_MEM_FENCE);
  return real_part(scratch[0]);
}

// The steps [first, end), on their own columns. If a step's mode is a null vector, the pivot becomes the size of its
// terms, which fixes that unknown as a spring would, and is counted. `energies` has each unknown's
// diagonal energy. One work-group does all of it.
kernel void eliminate_in_panel(ELIMINATION_PARAMETERS, int first, int end, int on_diagonal,
                               global const scalar *energies, global int *repairs) {
  local double merits[GROUP];
  local int candidates[GROUP];
  local scalar scratch[2 * GROUP];
  for (int k = first; k < end; ++k) {
    choose_pivot(n, k, work, terms, row_is_used, merits, candidates);
    const int p = on_diagonal ? k : candidates[0];
    const scalar pivot = work[n * k + p];
    const bool is_null = magnitude(pivot) <= NULL_MODE * diagonal_energy(n, k, work, pivot_row, energies, scratch);
    const double spring = terms[n * k + p] > 0 ? terms[n * k + p] : 1;
    const scalar scale = reciprocal(is_null ? from_real(real_part(energies[k]) < 0 ? -spring : spring) : pivot);
    if (get_local_id(0) == 0) {
      row_is_used[p] = true;
      pivot_row[k] = p;
      pivot_scale[k] = scale;
      if (is_null) atomic_dec(repairs);
    }
    eliminate(n, k, p, scale, end, work, terms);
  }
}

// What each later column has in the pivot's row at each of those steps, once scaled. A work-item owns a column.
kernel void find_pivot_rows(ELIMINATION_PARAMETERS, int first, int end, global scalar *in_pivot_rows) {
  const int j = end + get_global_id(0);
  if (j >= 2 * n) return;
  global scalar *of_column = in_pivot_rows + (end - first) * j;
  for (int k = first; k < end; ++k) {
    const int p = pivot_row[k];
    scalar entry = work[n * j + p];
    for (int earlier = first; earlier < k; ++earlier) entry -= times(work[n * earlier + p], of_column[earlier - first]);
    of_column[k - first] = times(entry, pivot_scale[k]);
  }
}

// The same steps on all later columns. A work-item owns an entry.
kernel void eliminate_beyond_panel(ELIMINATION_PARAMETERS, int first, int end, global const scalar *in_pivot_rows) {
  const int at = n * end + get_global_id(0), i = at % n, j = at / n;
  if (j >= 2 * n) return;
  global const scalar *of_column = in_pivot_rows + (end - first) * j;
  scalar entry = work[at];
  double entry_terms = j < n ? terms[at] : 0;
  for (int k = first; k < end; ++k) {
    const scalar term = times(work[n * k + i], of_column[k - first]);
    entry = i == pivot_row[k] ? of_column[k - first] : entry - term;
    entry_terms += magnitude(term);
  }
  work[at] = entry;
  if (j < n) terms[at] = entry_terms;
}

// The inverse, by rows. A work-item owns an entry.
kernel void collect(ELIMINATION_PARAMETERS, global scalar *inverse) {
  const int at = get_global_id(0), k = at / n, j = at % n;
  if (k < n) inverse[at] = work[n * (n + j) + pivot_row[k]];
}

// y = inverse x, or its transpose times x. A work-group owns an entry of y, which may have several right-hand sides.
kernel void multiply_dense(int n, global const scalar *inverse, int transposed, global const scalar *x,
                           global scalar *y) {
  local scalar scratch[2 * GROUP];
  const int i = get_group_id(0) % n, side = get_group_id(0) / n;
  scalar sum = ZERO;
  for (int j = get_local_id(0); j < n; j += get_local_size(0)) {
    sum += times(inverse[transposed ? n * j + i : n * i + j], x[n * side + j]);
  }
  reduce_in_group(REDUCE_SUM, sum, ZERO, scratch);
  if (get_local_id(0) == 0) y[get_group_id(0)] = scratch[0];
}
