// The search for the pattern of threshold factors. Patterns of candidates, and scales, have the caller's numbering,
// and the factors that of their levels.
#include "device/reduction.clh"
#include "precond/ilu/update_rule.clh"

// Marks the diagonal, and the entries on one side of it unless their row has over `longest` there. A work-item owns a
// row.
kernel void mark_side(int rows, PATTERN_PARAMETERS(a), global const int *inverse_order, int upper, int longest,
                      global uchar *kept) {
  const long i = get_global_id(0);
  if (i >= rows) return;
  int length = 0;
  for (int at = a_start[i]; at < a_start[i + 1]; ++at) {
    const int p = inverse_order[i], q = inverse_order[a_column[at]];
    kept[at] = upper ? q > p : q < p;
    length += kept[at];
  }
  for (int at = a_start[i]; at < a_start[i + 1]; ++at) kept[at] = a_column[at] == i || (kept[at] && length <= longest);
}

// The weights are the scales over the root of the scaled pivot's size, so that they bring the pivots to about 1. A
// work-item owns a pivot.
kernel void weigh_pivots(int rows, global const int *order, global const scalar *diagonal,
                         global const double *row_scale, global const double *column_scale, global double *row_weight,
                         global double *column_weight) {
  const long p = get_global_id(0);
  if (p >= rows) return;
  const long first = (long)order[p] * BS;
  for (int r = 0; r < BS; ++r) {
    double size = 0;
    for (int c = 0; c < BS; ++c) {
      size = fmax(size, row_scale[first + r] * magnitude(diagonal[p * BLOCK + r + BS * c]) * column_scale[first + c]);
    }
    row_weight[first + r] = row_scale[first + r] / sqrt(size);
    column_weight[first + r] = column_scale[first + r] / sqrt(size);
  }
}

// Whether (p, q) is not in the factors, and its sum would pair two rows that are both longer than that.
INLINE bool is_fill_between_hubs(Csr lower, Csr upper, int p, int q, int longest) {
  if (min(lower.start[p + 1] - lower.start[p], upper.start[q + 1] - upper.start[q]) <= longest) return false;
  return (p > q ? find_entry(lower.start, lower.column, p, q) : find_entry(upper.start, upper.column, q, p)) < 0;
}

// merit_ij = the bits of the weighted Frobenius norm of the s_ij that the update rule gives with these factors, which
// must still be scaled. The diagonal has the highest. Where only a triangle of A is stored, both twins get the merit of
// the lower one. Fill between hubs counts as zero. A work-item owns a candidate.
kernel void weigh_candidates(int rows, PATTERN_PARAMETERS(candidates), CSR_PARAMETERS(a),
                             global const int *inverse_order, CSR_PARAMETERS(lower), CSR_PARAMETERS(upper),
                             global const scalar *inverse_diagonal, global const double *row_weight,
                             global const double *column_weight, int longest_sum, global uint *merit) {
  const long at = get_global_id(0);
  if (at >= candidates_start[rows]) return;
  const Csr a = CSR(a), lower = CSR(lower), upper = CSR(upper);
  const int row = row_of(candidates_start, rows, at), column = candidates_column[at];
  const bool mirrored = a.flags & CSR_MIRRORED;
  if (row == column) {
    merit[at] = UINT_MAX;
    return;
  }
  const bool swapped = mirrored && inverse_order[row] < inverse_order[column];
  const long i = swapped ? column : row, j = swapped ? row : column;
  scalar s[BLOCK];
  fetch_block(a, i, j, s);
  const int p = inverse_order[i], q = inverse_order[j];
  if (!is_fill_between_hubs(lower, upper, p, q, longest_sum)) eliminate(lower, upper, inverse_diagonal, p, q, s, 0);
  double sum = 0;
  for (int e = 0; e < BLOCK; ++e) sum += squared(row_weight[i * BS + e % BS] * s[e] * column_weight[j * BS + e / BS]);
  merit[at] = as_uint((float)fmin(sqrt(sum), (double)FLT_MAX));
}

// Counts the merits from `least` up. A work-item owns a strided set of runs, each as long as a CPU's cache line.
kernel void count_merits(int count, global const uint *merit, uint least, global scalar *partial) {
  enum { RUN = 16 };
  local scalar scratch[2 * GROUP];
  int own = 0;
  for (long first = RUN * get_global_id(0); first < count; first += RUN * get_global_size(0)) {
    for (long at = first; at < min(first + RUN, (long)count); ++at) own += merit[at] >= least;
  }
  store_group_sums(from_real(own), ZERO, scratch, partial);
}

// Marks them. A work-item owns one.
kernel void mark_merits(int count, global const uint *merit, uint least, global uchar *kept) {
  const long at = get_global_id(0);
  if (at < count) kept[at] = merit[at] >= least;
}
