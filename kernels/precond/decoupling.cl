// The pressure system of a Jacobian A whose blocks are cells. D is A's block diagonal.
#include "device/reduction.clh"
#include "linalg/csr.clh"

// -(inverse(D_i) A_ij) at (k, k), if that is positive: how much unknown k of cell i follows that of cell j. No scaling
// of equations or unknowns changes it.
INLINE double following(global const scalar *inverse_diagonal, long i, const scalar *block, int k) {
  scalar sum = ZERO;
  for (int r = 0; r < BS; ++r) sum += times(inverse_diagonal[i * BLOCK + k + BS * r], block[r + BS * k]);
  return fmax(-real_part(sum), 0.0);
}

// Leaves a round for each unknown: the sum, over pairs of cells, of the geometric mean of how much each follows the
// other. A work-item owns a strided set of block rows.
kernel void measure_diffusion(int rows, CSR_PARAMETERS(a), global const scalar *inverse_diagonal,
                              global scalar *partial) {
  local scalar scratch[2 * GROUP];
  const Csr a = CSR(a);
  double sum[BS];
  for (int k = 0; k < BS; ++k) sum[k] = 0;
  for (long i = get_global_id(0); i < rows; i += get_global_size(0)) {
    for (long at = lower_bound(a.column, a.start[i], a.start[i + 1], i + 1); at < a.start[i + 1]; ++at) {
      const int j = a.column[at];
      scalar block[BLOCK], twin[BLOCK];
      load_block(a.values, at, block);
      fetch_block(a, j, i, twin);
      for (int k = 0; k < BS; ++k) {
        sum[k] += sqrt(following(inverse_diagonal, i, block, k) * following(inverse_diagonal, j, twin, k));
      }
    }
  }
  for (int k = 0; k < BS; ++k) store_group_pair(REDUCE_SUM, from_real(sum[k]), ZERO, k, scratch, partial);
}

// storage_j = the sum of block column j, in which a conservative scheme's fluxes cancel; but its column `pressure` is
// that of A_jj. Leaves the number of cells in which the pressure's fluxes do cancel, in each equation. The pattern of A
// is read transposed. A work-item owns a strided set of cells.
kernel void sum_block_columns(int rows, PATTERN_PARAMETERS(by_columns), CSR_PARAMETERS(a), int pressure,
                              double most_left, global scalar *storage, global scalar *partial) {
  local scalar scratch[2 * GROUP];
  const Csr a = CSR(a);
  int conserving = 0;
  for (long j = get_global_id(0); j < rows; j += get_global_size(0)) {
    scalar sum[BLOCK], block[BLOCK];
    clear_block(sum);
    for (long at = by_columns_start[j]; at < by_columns_start[j + 1]; ++at) {
      fetch_block(a, by_columns_column[at], j, block);
      for (int e = 0; e < BLOCK; ++e) sum[e] += block[e];
    }
    fetch_block(a, j, j, block);
    bool cancels = true;
    for (int e = 0; e < BLOCK; ++e) {
      if (e / BS != pressure) continue;
      cancels &= magnitude(sum[e]) <= most_left * magnitude(block[e]);
      sum[e] = block[e];
    }
    conserving += cancels;
    store_block(sum, storage, j);
  }
  store_group_sums(from_real(conserving), ZERO, scratch, partial);
}

// weights_i = the `given` ones; or else row `pressure` of inverse(D_i), scaled to a largest entry of 1; or all ones if
// that is null too. unit_i is the unit vector of the pressure. A work-item owns a cell.
kernel void find_weights(int rows, int pressure, global const scalar *given, global const scalar *inverse_diagonal,
                         global scalar *weights, global scalar *unit) {
  const long i = get_global_id(0);
  if (i >= rows) return;
  double largest = 0;
  for (int r = 0; r < BS && inverse_diagonal; ++r) {
    largest = fmax(largest, magnitude(inverse_diagonal[i * BLOCK + pressure + BS * r]));
  }
  for (int r = 0; r < BS; ++r) {
    const scalar found = inverse_diagonal ? inverse_diagonal[i * BLOCK + pressure + BS * r] / largest : ONE;
    weights[i * BS + r] = given ? given[i * BS + r] : found;
    unit[i * BS + r] = from_real(r == pressure);
  }
}

// columns_ij = the pressure's column of A_ij, and pressure_ij = weights_i . columns_ij. A work-item owns a block.
kernel void extract_pressure(int rows, CSR_PARAMETERS(a), int pressure, global const scalar *weights,
                             global scalar *columns, global scalar *pressure_values) {
  const long at = get_global_id(0);
  if (at >= a_start[rows]) return;
  const long i = row_of(a_start, rows, at);
  scalar sum = ZERO;
  for (int r = 0; r < BS; ++r) {
    const scalar entry = a_values[at * BLOCK + r + BS * pressure];
    columns[at * BS + r] = entry;
    sum += times(weights[i * BS + r], entry);
  }
  pressure_values[at] = sum;
}
