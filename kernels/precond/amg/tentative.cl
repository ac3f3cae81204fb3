// The tentative prolongator T, which has one block in each aggregated row. BLOCK_COLUMNS is the number of modes.
#include "linalg/block.clh"
#include "linalg/pattern.clh"
#include "precond/amg/null_mode.clh"

// A mode that keeps less of its length on an aggregate depends on the earlier ones there.
#define DEPENDENT 1e-10

// T_i = row i of the modes, or the identity if they are null, with zeros in the uncoupled rows. A work-item owns a
// block row.
kernel void fill_tentative(int rows, global const int *t_start, global const int *coupled, global const scalar *modes,
                           global scalar *t_values) {
  const long i = get_global_id(0);
  if (i >= rows || t_start[i] == t_start[i + 1]) return;
  for (int e = 0; e < BLOCK; ++e) {
    const int r = e % BLOCK_ROWS, c = e / BLOCK_ROWS;
    const scalar entry = modes ? modes[((long)c * rows + i) * BLOCK_ROWS + r] : from_real(r == c);
    t_values[(long)t_start[i] * BLOCK + e] = coupled[i] >> r & 1 ? entry : ZERO;
  }
}

// The blocks of T in one aggregate.
typedef struct {
  global const int *member;
  int size;
  global const int *t_start;
  global scalar *t_values;
} Aggregate;

INLINE global scalar *block_of(Aggregate own, int m) { return own.t_values + (long)own.t_start[own.member[m]] * BLOCK; }

// The most work-items that share an aggregate. Each owns a strided set of its members.
#define MOST_LANES 32

// product_k = column k, conjugated, times column c. The whole work-group calls it.
INLINE void multiply_columns(Aggregate own, int c, scalar *product, local scalar *scratch) {
  for (int k = 0; k < BLOCK_COLUMNS; ++k) product[k] = ZERO;
  for (int m = get_local_id(0); m < own.size; m += get_local_size(0)) {
    global const scalar *block = block_of(own, m);
    for (int e = 0; e < BLOCK; ++e) {
      product[e / BLOCK_ROWS] += times(conjugate(block[e]), block[e % BLOCK_ROWS + BLOCK_ROWS * c]);
    }
  }
  for (int k = 0; k < BLOCK_COLUMNS; ++k) scratch[k * MOST_LANES + get_local_id(0)] = product[k];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int k = 0; k < BLOCK_COLUMNS; ++k) {
    product[k] = ZERO;
    for (int lane = 0; lane < min(own.size, (int)get_local_size(0)); ++lane)
      product[k] += scratch[k * MOST_LANES + lane];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

// Column c = the sum of factor_k times column k.
INLINE void combine_columns(Aggregate own, int c, const scalar *factor) {
  for (int m = get_local_id(0); m < own.size; m += get_local_size(0)) {
    global scalar *block = block_of(own, m);
    for (int r = 0; r < BLOCK_ROWS; ++r) {
      scalar sum = ZERO;
      for (int k = 0; k < BLOCK_COLUMNS; ++k) sum += times(factor[k], block[r + BLOCK_ROWS * k]);
      block[r + BLOCK_ROWS * c] = sum;
    }
  }
}

// T = Q R on each aggregate, by Gram-Schmidt done twice. Q replaces T, with zeros for a dependent mode, and R is the
// aggregate's block row of the coarse modes. A work-group owns an aggregate.
kernel void orthonormalize(int aggregates, PATTERN_PARAMETERS(members), global const int *t_start,
                           global scalar *t_values, global scalar *coarse_modes) {
  local scalar scratch[BLOCK_COLUMNS * MOST_LANES];
  const long j = get_group_id(0);
  const Aggregate own = {members_column + members_start[j], members_start[j + 1] - members_start[j], t_start, t_values};
  for (int c = 0; c < BLOCK_COLUMNS; ++c) {
    scalar r_column[BLOCK_COLUMNS];
    for (int k = 0; k < BLOCK_COLUMNS; ++k) r_column[k] = ZERO;
    double first_length = 0;
    for (int pass = 0; pass < 3; ++pass) {
      scalar product[BLOCK_COLUMNS], factor[BLOCK_COLUMNS];
      multiply_columns(own, c, product, scratch);
      const double length = sqrt(real_part(product[c]));
      if (pass == 0) first_length = length;
      if (pass < 2) {
        for (int k = 0; k < BLOCK_COLUMNS; ++k) factor[k] = k < c ? -product[k] : from_real(k == c);
        for (int k = 0; k < c; ++k) r_column[k] += product[k];
      } else {
        const bool independent = length > DEPENDENT * first_length;
        for (int k = 0; k < BLOCK_COLUMNS; ++k) factor[k] = from_real(k == c && independent ? 1 / length : 0);
        r_column[c] = from_real(independent ? length : 0);
      }
      combine_columns(own, c, factor);
    }
    for (int k = 0; k < BLOCK_COLUMNS && get_local_id(0) == 0; ++k) {
      coarse_modes[((long)c * aggregates + j) * BLOCK_COLUMNS + k] = r_column[k];
    }
  }
}

// For each column c of T, two measures: its diagonal energy, and its squared length. The fine unknowns' energies are
// their diagonal entries if they are null. A work-item owns an aggregate, which has all the first and then all the
// second.
kernel void measure_columns(int aggregates, PATTERN_PARAMETERS(members), global const int *t_start,
                            global scalar *t_values, PATTERN_PARAMETERS(fine), global const scalar *fine_values,
                            global const scalar *fine_energies, global scalar *measures) {
  const long j = get_global_id(0);
  if (j >= aggregates) return;
  const Aggregate own = {members_column + members_start[j], members_start[j + 1] - members_start[j], t_start, t_values};
  scalar from_diagonal[BLOCK_COLUMNS];
  double squared_length[BLOCK_COLUMNS];
  for (int c = 0; c < BLOCK_COLUMNS; ++c) {
    from_diagonal[c] = ZERO;
    squared_length[c] = 0;
  }
  for (int m = 0; m < own.size; ++m) {
    const long at = find_entry(fine_start, fine_column, own.member[m], own.member[m]);
    global const scalar *block = block_of(own, m), *fine = fine_values + at * BLOCK_ROWS * BLOCK_ROWS;
    for (int e = 0; e < BLOCK; ++e) {
      squared_length[e / BLOCK_ROWS] += squared(block[e]);
      const int r = e % BLOCK_ROWS;
      const scalar energy =
          fine_energies ? fine_energies[(long)own.member[m] * BLOCK_ROWS + r] : fine[r * (BLOCK_ROWS + 1)];
      from_diagonal[e / BLOCK_ROWS] += squared(block[e]) * energy;
    }
  }
  for (int c = 0; c < BLOCK_COLUMNS; ++c) {
    measures[2 * j * BLOCK_COLUMNS + c] = from_diagonal[c];
    measures[(2 * j + 1) * BLOCK_COLUMNS + c] = from_real(squared_length[c]);
  }
}

// Mends the coarse matrix's diagonal where a coarse unknown has no equation. If its column of T is a null vector of the
// fine matrix, it gets its diagonal energy, and is counted. If that column is zero, it gets the largest of its block's
// other diagonal entries. Also leaves the energies. A work-item owns a coarse block row.
kernel void mend_diagonal(int rows, global const scalar *measures, PATTERN_PARAMETERS(coarse),
                          global scalar *coarse_values, global scalar *energies, global int *repairs) {
  const long j = get_global_id(0);
  if (j >= rows) return;
  global const scalar *from_diagonal = measures + 2 * j * BLOCK_COLUMNS,
                      *squared_length = from_diagonal + BLOCK_COLUMNS;
  const long at = find_entry(coarse_start, coarse_column, j, j);
  global scalar *coarse = coarse_values + at * BLOCK_COLUMNS * BLOCK_COLUMNS;
  scalar largest = ZERO;
  for (int c = 0; c < BLOCK_COLUMNS; ++c) {
    global scalar *entry = coarse + c * (BLOCK_COLUMNS + 1);
    energies[j * BLOCK_COLUMNS + c] = from_diagonal[c];
    if (magnitude(*entry) < NULL_MODE * magnitude(from_diagonal[c])) {
      *entry = from_diagonal[c];
      atomic_dec(repairs);
    }
    if (magnitude(*entry) > magnitude(largest)) largest = *entry;
  }
  for (int c = 0; c < BLOCK_COLUMNS; ++c) {
    if (real_part(squared_length[c]) == 0) coarse[c * (BLOCK_COLUMNS + 1)] = magnitude(largest) > 0 ? largest : ONE;
  }
}
