// Finds where new values have all but cut the graph that aggregates were made from, or have freed an unknown that was
// fixed and so has no aggregate. A coupling's strength is the sum of its block's magnitudes, in the units of the row's
// own diagonal. A work-item owns a block row.
#include "linalg/csr.clh"

// A coupling has vanished if it has lost so many octaves beside the strongest of its row. A region behind such
// couplings gives a mode that old aggregates miss, and that is too weak to show in a residual of 1e-5.
#define VANISHED_OCTAVES 10
// In a mesh of elements, one that passes through zero leaves a detour that is not much weaker than it was.
#define DETOUR_OCTAVES 5
// Weaker couplings may be rounding.
#define WEAKEST_OCTAVE 30
#define UNWATCHED UCHAR_MAX
// Sums of a scalar row's magnitudes, its diagonal's 1 included: up to which it may have no aggregate, and from which it
// needs one.
#define FIXED_ROW 1.05
#define FREE_ROW 1.5

INLINE void find_units(Csr a, int i, double *unit) {
  scalar block[BLOCK];
  fetch_block(a, i, i, block);
  for (int r = 0; r < BS; ++r) unit[r] = magnitude(block[r + BS * r]) > 0 ? rsqrt(magnitude(block[r + BS * r])) : 1;
}

// Returns the block's strength, and adds its rows to `row_sum`.
INLINE double add_strength(Csr a, long at, const double *unit, double *row_sum) {
  double sum = 0;
  for (int e = 0; e < BLOCK; ++e) {
    const double own = unit[e % BS] * magnitude(a.values[at * BLOCK + e]) * unit[e / BS];
    row_sum[e % BS] += own;
    sum += own;
  }
  return sum;
}

INLINE double strength(Csr a, long at, const double *unit) {
  double unused[BS] = {0};
  return add_strength(a, at, unit, unused);
}

// octave_ij = by how many octaves a coupling is weaker than the strongest of its row. Bit r of fixed_i is for scalar
// row r.
kernel void note_couplings(int rows, CSR_PARAMETERS(a), global uchar *octave, global ushort *fixed) {
  const long i = get_global_id(0);
  if (i >= rows) return;
  const Csr a = CSR(a);
  double unit[BS], row_sum[BS] = {0}, strongest = 0;
  find_units(a, i, unit);
  for (long at = a.start[i]; at < a.start[i + 1]; ++at) {
    const double own = add_strength(a, at, unit, row_sum);
    if (a.column[at] != i) strongest = fmax(strongest, own);
  }
  ushort bits = 0;
  for (int r = 0; r < BS; ++r) bits |= (row_sum[r] <= FIXED_ROW) << r;
  fixed[i] = bits;
  for (long at = a.start[i]; at < a.start[i + 1]; ++at) {
    const double own = strength(a, at, unit);
    const bool is_watched = a.column[at] != i && own > strongest / (1 << WEAKEST_OCTAVE);
    octave[at] = is_watched ? ilogb(strongest / own) : UNWATCHED;
  }
}

INLINE bool has_detour(Csr a, int i, int j, double least, const double *unit) {
  for (long at = a.start[i]; at < a.start[i + 1]; ++at) {
    const int k = a.column[at];
    if (k == i || k == j || !(strength(a, at, unit) > least)) continue;
    const int onward = find_entry(a.start, a.column, k, j);
    if (onward >= 0 && strength(a, onward, unit) > least) return true;
  }
  return false;
}

enum { CUT_ROWS, FREED_ROWS };

// Lowers the first count by 1 for each row with a coupling that has vanished and left no detour, and the second for
// each that is no longer fixed.
kernel void count_cut_rows(int rows, CSR_PARAMETERS(a), global const uchar *octave, global const ushort *fixed,
                           global int *counts) {
  const long i = get_global_id(0);
  if (i >= rows) return;
  const Csr a = CSR(a);
  double unit[BS], row_sum[BS] = {0}, strongest = 0, least_kept = INFINITY;
  find_units(a, i, unit);
  for (long at = a.start[i]; at < a.start[i + 1]; ++at) {
    const double own = add_strength(a, at, unit, row_sum);
    if (a.column[at] != i) strongest = fmax(strongest, own);
    if (octave[at] != UNWATCHED) least_kept = fmin(least_kept, own * (1 << octave[at]));
  }
  for (int r = 0; r < BS; ++r) {
    if ((fixed[i] >> r & 1) && row_sum[r] >= FREE_ROW) atomic_dec(counts + FREED_ROWS);
  }
  const double vanished = strongest / (1 << VANISHED_OCTAVES);
  for (long at = a.start[i]; at < a.start[i + 1] && least_kept <= vanished; ++at) {
    if (octave[at] == UNWATCHED || strength(a, at, unit) * (1 << octave[at]) > vanished) continue;
    if (has_detour(a, i, a.column[at], strongest / (1 << octave[at]) / (1 << DETOUR_OCTAVES), unit)) continue;
    atomic_dec(counts + CUT_ROWS);
    return;
  }
}
