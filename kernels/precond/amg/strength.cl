// Which couplings of a matrix with a symmetric pattern are strong. A work-item, or a team, owns a block row. The matrix
// is an OverlappedMatrix, of which only the own rows are computed; what is read of a column j must include the ghosts.
#include "linalg/csr.clh"
#include "linalg/row_team.clh"
#include "precond/amg/edge_kind.clh"

// Scalar rows whose other entries add up to no more than this, beside the diagonal, are solved by any smoother.
#define NEGLIGIBLE_COUPLING 0.02
// So many times the geometric mean of its two diagonal entries, a coupling outweighs them.
#define OUTWEIGHING_COUPLING 10

// scale = 1 / sqrt(|diagonal entry|). For a zero, the largest entry of its row of the block stands in.
kernel void find_scales(int rows, CSR_PARAMETERS(a), global double *scale) {
  const long i = get_global_id(0);
  if (i >= rows) return;
  const Csr a = CSR(a);
  scalar block[BLOCK];
  fetch_block(a, i, i, block);
  for (int r = 0; r < BS; ++r) {
    double largest = 0;
    for (int c = 0; c < BS; ++c) largest = fmax(largest, magnitude(block[r + BS * c]));
    const double diagonal = magnitude(block[r + BS * r]);
    scale[i * BS + r] = 1 / sqrt(diagonal > 0 ? diagonal : largest);
  }
}

// For scalars.
kernel void find_outweighed_row(int rows, CSR_PARAMETERS(a), global const double *scale, global int *first) {
  const long i = get_global_id(0);
  if (i >= rows) return;
  for (long at = a_start[i]; at < a_start[i + 1]; ++at) {
    if (scale[i] * magnitude(a_values[at]) * scale[a_column[at]] > OUTWEIGHING_COUPLING) atomic_min(first, (int)i);
  }
}

// For scalars: sign_i = conj(a_ii) / |a_ii|.
kernel void find_signs(int rows, CSR_PARAMETERS(a), global scalar *sign) {
  const long i = get_global_id(0);
  if (i >= rows) return;
  const scalar diagonal = a_values[find_entry(a_start, a_column, i, i)];
  sign[i] = conjugate(diagonal) / magnitude(diagonal);
}

// Bit r of coupled_i says that scalar row r is more than its diagonal, as a Dirichlet row is not. The unknowns of a
// block may differ in units, so there the columns are scaled too.
kernel void find_coupled(int rows, CSR_PARAMETERS(a), global const double *scale, global int *coupled) {
  const long i = get_global_id(0);
  if (i >= rows) return;
  double sum[BS];
  for (int r = 0; r < BS; ++r) sum[r] = 0;
  for (long at = a_start[i]; at < a_start[i + 1]; ++at) {
    const long j = a_column[at], scaled_as = BS > 1 ? j : i;
    for (int e = 0; e < BLOCK; ++e) {
      const int r = e % BS, c = e / BS;
      const double size = magnitude(a_values[at * BLOCK + e]);
      if (j != i || r != c) {
        sum[r] += scale[i * BS + r] * size * scale[scaled_as * BS + c];
      } else if (size == 0) {
        sum[r] = INFINITY;
      }
    }
  }
  int bits = 0;
  for (int r = 0; r < BS; ++r) bits |= (sum[r] > NEGLIGIBLE_COUPLING) << r;
  coupled[i] = bits;
}

// How much row i depends on j. For scalars it is the part of a_ij that opposes the diagonal's sign, and for blocks the
// scaled Frobenius norm.
INLINE double dependence(Csr a, global const double *scale, global const scalar *sign, long i, long j, long at) {
#if BS == 1
  return fmax(-real_part(times(a.values[at], sign[i])), 0.0);
#else
  double sum = 0;
  for (int e = 0; e < BLOCK; ++e) {
    sum += squared(scale[i * BS + e % BS] * a.values[at * BLOCK + e] * scale[j * BS + e / BS]);
  }
  return sqrt(sum);
#endif
}

// weight_ij = the mean of the two rows' dependence on each other, or 0 if either is uncoupled. heaviest_i is the row's
// largest.
kernel void weigh_edges(ROW_TEAM_PARAMETERS, CSR_PARAMETERS(a), global const double *scale, global const scalar *sign,
                        global const int *coupled, global double *weight, global double *heaviest) {
  local double largest_of_item[GROUP];
  const Csr a = CSR(a);
  const RowTeam team = ROW_TEAM(a.start);
  const long i = team.row;
  double largest = 0;
  for (long at = team.begin + team.lane; at < team.end; at += lanes) {
    const long j = a_column[at];
    double own = 0;
    if (j != i && coupled[i] && coupled[j]) {
      const int twin = find_entry(a_start, a_column, j, i);
      own = (dependence(a, scale, sign, i, j, at) + dependence(a, scale, sign, j, i, twin)) / 2;
    }
    weight[at] = own;
    largest = fmax(largest, own);
  }
  largest_of_item[get_local_id(0)] = largest;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (!team.has_row || team.lane > 0) return;
  for (int lane = 1; lane < lanes; ++lane) largest = fmax(largest, largest_of_item[get_local_id(0) + lane]);
  heaviest[i] = largest;
}

// An edge is strong if weight_ij >= threshold sqrt(heaviest_i heaviest_j). A hub has no say in that, or it would
// swallow rows that hardly depend on it.
//
// The prolongator's smoothing keeps the diagonal, the strong edges, the weak ones unless it is `filtered`, and those to
// uncoupled rows, which add no fill. A hub's row is not smoothed, or all its neighbours' aggregates would be coupled.
kernel void classify_edges(ROW_TEAM_PARAMETERS, PATTERN_PARAMETERS(a), global const int *coupled, int longest_row,
                           global const double *weight, global const double *heaviest, double threshold, int filtered,
                           global uchar *kind) {
  const RowTeam team = ROW_TEAM(a_start);
  const long i = team.row;
  const bool is_hub = team.end - team.begin > longest_row;
  for (long at = team.begin + team.lane; at < team.end; at += lanes) {
    const long j = a_column[at];
    const bool to_hub = a_start[j + 1] - a_start[j] > longest_row;
    const double standard = sqrt(heaviest[is_hub ? j : i]) * sqrt(heaviest[to_hub ? i : j]);
    const bool is_strong = weight[at] > 0 && weight[at] >= threshold * standard;
    const bool is_kept = j == i || (coupled[i] && !is_hub && (is_strong || !filtered || !coupled[j]));
    kind[at] = !is_kept ? EDGE_LUMPED : is_strong ? EDGE_STRONG : EDGE_KEPT;
  }
}
