// Gauss-Jordan elimination on `work` = [A I], which has n rows of 2 n scalars. No rows are swapped: pivot_of_row says
// for which column each row has served. `terms` holds the sum of the magnitudes that made each entry of the left half.
#include "device/reduction.clh"
#include "linalg/pattern.clh"

#define UNUSED (-1)
// An entry that is this small beside its terms counts as zero. The matrix carries the rounding of all finer levels.
#define CANCELLED 1e-9
// The diagonal is the pivot unless it is this much smaller than the largest candidate.
#define DIAGONAL_PREFERENCE 1e3

// A work-item owns an entry of A.
kernel void expand(int n, int block_size, PATTERN_PARAMETERS(a), global const scalar *a_values, global scalar *work,
                   global double *terms, global int *pivot_of_row) {
  const int at = get_global_id(0), i = at / n, j = at % n;
  if (i >= n) return;
  const long block = find_entry(a_start, a_column, i / block_size, j / block_size);
  const scalar entry = block < 0 ? ZERO : a_values[(block * block_size + j % block_size) * block_size + i % block_size];
  work[2 * n * i + j] = entry;
  work[2 * n * i + n + j] = from_real(i == j);
  terms[at] = magnitude(entry);
  if (j == 0) pivot_of_row[i] = UNUSED;
}

// Chooses the pivot of column k, and copies that column and the pivot's row, divided by the pivot. If the column has
// cancelled, A is singular, and the pivot becomes the size of its terms, which fixes that unknown as a spring would.
// One work-group does all of it.
kernel void choose_pivot(int n, int k, global const scalar *work, global const double *terms, global int *pivot_of_row,
                         global scalar *row, global scalar *column) {
  local double merits[GROUP];
  local int candidates[GROUP];
  const int item = get_local_id(0), items = get_local_size(0);
  double best = -2;
  int chosen = 0;
  for (int i = item; i < n; i += items) {
    column[i] = work[2 * n * i + k];
    const double size = magnitude(column[i]);
    const double if_cancelled = i == k ? 0.0 : -1.0, if_sound = i == k ? DIAGONAL_PREFERENCE * size : size;
    const double merit = size > CANCELLED * terms[n * i + k] ? if_sound : if_cancelled;
    if (pivot_of_row[i] != UNUSED || merit <= best) continue;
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

  const int p = candidates[0];
  const double spring = terms[n * p + k] > 0 ? terms[n * p + k] : 1;
  const scalar scale = reciprocal(merits[0] > 0 ? work[2 * n * p + k] : from_real(spring));
  for (int j = item; j < 2 * n; j += items) row[j] = times(work[2 * n * p + j], scale);
  if (item == 0) pivot_of_row[p] = k;
}

// Clears column k. Earlier columns are not read again. A work-item owns an entry of `work`.
kernel void eliminate(int n, int k, global const int *pivot_of_row, global const scalar *row,
                      global const scalar *column, global scalar *work, global double *terms) {
  const int at = get_global_id(0), i = at / (2 * n), j = at % (2 * n);
  if (i >= n || j <= k) return;
  const scalar term = times(column[i], row[j]);
  work[at] = pivot_of_row[i] == k ? row[j] : work[at] - term;
  if (j < n) terms[n * i + j] += magnitude(term);
}

// The inverse, by rows. A work-item owns an entry.
kernel void collect(int n, global const int *pivot_of_row, global const scalar *work, global scalar *inverse) {
  const int at = get_global_id(0), i = at / n, j = at % n;
  if (i < n) inverse[n * pivot_of_row[i] + j] = work[2 * n * i + n + j];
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
