// The matrix is an OverlappedMatrix of scalars, whose first columns are the rank's own. `unit` has the scales that
// balance its columns. A work-item owns a row.
#include "linalg/csr.clh"

// A row that has less of its size in its own rank's columns is stranded. A diagonally dominant one has half.
#define LEAST_OWN_SHARE 0.1

// The sum of the row's magnitudes in its own unknown's unit, if it is stranded, and else 0.
INLINE double size_if_stranded(Csr a, int rows, int i, global const double *unit) {
  double own = 0, all = 0;
  for (long at = a.start[i]; at < a.start[i + 1]; ++at) {
    const double size = magnitude(a.values[at]) * unit[a.column[at]];
    all += size;
    if (a.column[at] < rows) own += size;
  }
  return own < LEAST_OWN_SHARE * all ? all / unit[i] : 0;
}

kernel void find_stranded_row(int rows, CSR_PARAMETERS(a), global const double *unit, global int *first) {
  const long i = get_global_id(0);
  if (i >= rows) return;
  const Csr a = CSR(a);
  if (size_if_stranded(a, rows, i, unit) > 0) atomic_min(first, (int)i);
}

// In the rank's diagonal block. An entry keeps its sign, and one that is not stored stays so.
kernel void raise_stranded_rows(int rows, CSR_PARAMETERS(a), global const double *unit, PATTERN_PARAMETERS(block),
                                global scalar *block_values) {
  const long i = get_global_id(0);
  if (i >= rows) return;
  const Csr a = CSR(a);
  const double size = size_if_stranded(a, rows, i, unit);
  const int at = find_entry(block_start, block_column, i, i);
  if (size > 0 && at >= 0) block_values[at] = from_real(copysign(size, real_part(block_values[at])));
}
