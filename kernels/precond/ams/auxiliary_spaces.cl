// From a matrix A on the edges to its matrices on the nodes. BS is the number of a node's unknowns.
#include "linalg/csr.clh"

// A row whose other entries add up to no more than this, beside its diagonal, is held by a wall or by a penalty.
#define WALL_COUPLING 1e-6
// Without a mass term, the gradient of a node has at most about 1e-15 of its diagonal energy. The margin is for less
// careful assembly.
#define ROUNDING 1e-13

// is_free_e = 0 if edge e is on a wall, and else 1. A work-item owns an edge.
kernel void find_free_edges(int edges, CSR_PARAMETERS(a), global double *is_free) {
  const long e = get_global_id(0);
  if (e >= edges) return;
  double diagonal = 0, others = 0;
  for (long at = a_start[e]; at < a_start[e + 1]; ++at) {
    if (a_column[at] == e) {
      diagonal = magnitude(a_values[at]);
    } else {
      others += magnitude(a_values[at]);
    }
  }
  is_free[e] = others > WALL_COUPLING * diagonal;
}

// energy_i = the sum of |R_ie|^2 A_ee over this rank's edges, for each unknown of the restriction R. A work-item owns a
// node.
kernel void sum_diagonal_energies(int nodes, int own_nodes, PATTERN_PARAMETERS(r), global const scalar *r_values,
                                  PATTERN_PARAMETERS(a), global const scalar *a_values, global scalar *own,
                                  global scalar *of_ghosts) {
  const long i = get_global_id(0);
  if (i >= nodes) return;
  scalar sum[BS];
  for (int c = 0; c < BS; ++c) sum[c] = ZERO;
  for (long at = r_start[i]; at < r_start[i + 1]; ++at) {
    const int in_a = find_entry(a_start, a_column, r_column[at], r_column[at]);
    for (int c = 0; c < BS && in_a >= 0; ++c) sum[c] += squared(r_values[at * BS + c]) * a_values[in_a];
  }
  global scalar *energy = i < own_nodes ? own + i * BS : of_ghosts + (i - own_nodes) * BS;
  for (int c = 0; c < BS; ++c) energy[c] = sum[c];
}

// phase_i = N_ii / |N_ii| for each unknown of the product N, or 0 if it has no equation. A work-item owns a node.
kernel void find_phases(int nodes, CSR_PARAMETERS(n), global const scalar *energies, global scalar *phase) {
  const long i = get_global_id(0);
  if (i >= nodes) return;
  const Csr n = CSR(n);
  scalar block[BLOCK];
  fetch_block(n, i, i, block);
  for (int c = 0; c < BS; ++c) {
    const scalar diagonal = block[c * (BS + 1)];
    const bool is_rounding = magnitude(diagonal) <= ROUNDING * magnitude(energies[i * BS + c]);
    phase[i * BS + c] = is_rounding ? ZERO : diagonal / magnitude(diagonal);
  }
}

// Block (i, j) of N, or of its symmetric or Hermitian part, without the unknowns that have no equation.
INLINE void fetch_sound_block(Csr n, long i, long j, int symmetric, int hermitian, global const scalar *phase,
                              scalar *block) {
  scalar twin[BLOCK];
  fetch_block(n, i, j, block);
  fetch_block(n, j, i, twin);
  transpose(twin);
  for (int e = 0; e < BLOCK; ++e) {
    if (symmetric) block[e] = (block[e] + (hermitian ? conjugate(twin[e]) : twin[e])) / 2.0;
    if (squared(phase[i * BS + e % BS]) == 0 || squared(phase[j * BS + e / BS]) == 0) block[e] = ZERO;
  }
}

// Those blocks, plus a graph Laplacian for each of a node's unknowns. An unknown without an equation gets its energy on
// the diagonal, or 1. The rows of ghosts have no diagonal. A work-item owns a node.
kernel void regularize(int nodes, CSR_PARAMETERS(n), int symmetric, int hermitian, global const scalar *phase,
                       global const scalar *energies, double laplacian_fraction, PATTERN_PARAMETERS(result),
                       global scalar *result_values) {
  const long i = get_global_id(0);
  if (i >= nodes) return;
  const Csr n = CSR(n);
  scalar block[BLOCK], weights[BS];
  for (int c = 0; c < BS; ++c) weights[c] = ZERO;
  for (long at = result_start[i]; at < result_start[i + 1]; ++at) {
    const long j = result_column[at];
    if (j == i) continue;
    fetch_sound_block(n, i, j, symmetric, hermitian, phase, block);
    for (int c = 0; c < BS; ++c) {
      const scalar mean_phase = (phase[i * BS + c] + phase[j * BS + c]) / 2.0;
      const scalar weight = laplacian_fraction * magnitude(block[c * (BS + 1)]) * mean_phase;
      block[c * (BS + 1)] -= weight;
      weights[c] += weight;
    }
    store_block(block, result_values, at);
  }
  const int diagonal_at = find_entry(result_start, result_column, i, i);
  if (diagonal_at < 0) return;
  fetch_sound_block(n, i, i, symmetric, hermitian, phase, block);
  for (int c = 0; c < BS; ++c) {
    const scalar energy = energies[i * BS + c], in_its_place = magnitude(energy) > 0 ? energy : ONE;
    block[c * (BS + 1)] += squared(phase[i * BS + c]) > 0 ? weights[c] : in_its_place;
  }
  store_block(block, result_values, diagonal_at);
}
