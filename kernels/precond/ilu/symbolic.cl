// Splits a pattern into its strict triangles, renumbered so that row i becomes row inverse_order[i]. A work-item owns a
// row.
#include "linalg/pattern.clh"

// Leaves the length of row p at start[p].
kernel void count_triangles(int rows, PATTERN_PARAMETERS(a), global const int *inverse_order, global int *lower_start,
                            global int *upper_start) {
  const long i = get_global_id(0);
  if (i >= rows) return;
  const int p = inverse_order[i];
  int before = 0, after = 0;
  for (int at = a_start[i]; at < a_start[i + 1]; ++at) {
    before += inverse_order[a_column[at]] < p;
    after += inverse_order[a_column[at]] > p;
  }
  lower_start[p] = before;
  upper_start[p] = after;
}

// Shell's sort: plain insertion for the usual short row, and far from quadratic for a long one.
INLINE void sort_columns(global int *column, int count) {
  int gap = 1;
  while (gap < count / 9) gap = 2 * gap + gap / 4 + 1;
  for (;; gap = max(1, gap / 9 * 4 + gap % 9 / 2)) {
    for (int next = gap; next < count; ++next) {
      const int value = column[next];
      int hole = next;
      for (; hole >= gap && column[hole - gap] > value; hole -= gap) column[hole] = column[hole - gap];
      if (hole != next) column[hole] = value;
    }
    if (gap == 1) return;
  }
}

kernel void fill_triangles(int rows, PATTERN_PARAMETERS(a), global const int *inverse_order,
                           global const int *lower_start, global int *lower_column, global const int *upper_start,
                           global int *upper_column) {
  const long i = get_global_id(0);
  if (i >= rows) return;
  const int p = inverse_order[i];
  global int *lower = lower_column + lower_start[p], *upper = upper_column + upper_start[p];
  int before = 0, after = 0;
  for (int at = a_start[i]; at < a_start[i + 1]; ++at) {
    const int q = inverse_order[a_column[at]];
    if (q < p) lower[before++] = q;
    if (q > p) upper[after++] = q;
  }
  sort_columns(lower, before);
  sort_columns(upper, after);
}
