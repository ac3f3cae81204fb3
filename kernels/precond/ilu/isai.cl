// Incomplete sparse approximate inverses: (I + M) (I + T) = I on the pattern of M, for a strictly lower T. So
//
//   m_pj = -t_pj - sum over j < k < p of m_pk t_kj,
//
// from the last entry of the row to the first. Given the transpose of U, this is the inverse of I + U by columns.
#include "linalg/csr.clh"
#include "linalg/row_team.clh"
#include "precond/ilu/dense.clh"

INLINE void subtract_product(const scalar *left, Csr t, int at, global scalar *values, int target) {
  scalar right[BLOCK], sum[BLOCK];
  load_block(t.values, at, right);
  load_block(values, target, sum);
  add_product(sum, -1, left, right);
  store_block(sum, values, target);
}

INLINE void start_entry(Csr t, int p, int j, global scalar *values, int at) {
  scalar block[BLOCK];
  fetch_block(t, p, j, block);
  for (int e = 0; e < BLOCK; ++e) values[(long)at * BLOCK + e] = -block[e];
}

// Subtracts the terms of the entry at `known` from the entries [first, last) of its row.
INLINE void subtract_terms(Csr t, int known, global const int *m_column, int first, int last, global scalar *values) {
  const int k = m_column[known], b_end = t.start[k + 1];
  int a = first, b = lower_bound(t.column, t.start[k], b_end, m_column[first]);
  for (; next_common(m_column, &a, last, t.column, &b, b_end); ++a, ++b) {
    scalar block[BLOCK];
    load_block(values, known, block);
    subtract_product(block, t, b, values, a);
  }
}

// A team owns a row of at most `longest` entries, and each of its work-items a run of them. Entry by entry, from the
// last, the team subtracts the terms of the one that has become known.
kernel void invert_short_rows(ROW_TEAM_PARAMETERS, int longest, CSR_PARAMETERS(t), PATTERN_PARAMETERS(m),
                              global scalar *values) {
  local int longest_in_group;
  const Csr t = CSR(t);
  const RowTeam team = ROW_TEAM(m_start);
  const int length = team.end - team.begin > longest ? 0 : team.end - team.begin, run = (length + lanes - 1) / lanes;
  const int first = team.begin + min(team.lane * run, length), last = team.begin + min((team.lane + 1) * run, length);
  if (get_local_id(0) == 0) longest_in_group = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (team.lane == 0) atomic_max(&longest_in_group, length);
  for (int at = first; at < last; ++at) start_entry(t, team.row, m_column[at], values, at);
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  for (int place = longest_in_group - 1; place > 0; --place) {
    const int known = team.begin + min(place, length);
    if (place < length && first < known) subtract_terms(t, known, m_column, first, min(last, known), values);
    barrier(CLK_GLOBAL_MEM_FENCE);
  }
}

// M = -T, which is exact where no row of T needs a row that has entries. A work-item owns a scalar.
kernel void negate(long scalars, global const scalar *t_values, global scalar *values) {
  const long at = get_global_id(0);
  if (at < scalars) values[at] = -t_values[at];
}

// Lists the rows of more than `longest` entries, in any order. A work-item owns a row.
kernel void list_long_rows(int rows, global const int *start, int longest, global int *count, global int *listed) {
  const long i = get_global_id(0);
  if (i < rows && start[i + 1] - start[i] > longest) listed[atomic_inc(count)] = i;
}

#define PANEL 32  // unknowns in a dense system

// A work-group owns a listed row and takes it in panels, from the last. It solves for a panel's entries as a dense
// system, then subtracts their terms from the earlier entries.
kernel void invert_long_rows(global const int *listed, CSR_PARAMETERS(t), PATTERN_PARAMETERS(m),
                             global scalar *values) {
  local scalar dense[PANEL * PANEL], sides[PANEL * BS];
  const Csr t = CSR(t);
  const int item = get_local_id(0), items = get_local_size(0);
  const int p = listed[get_group_id(0)], begin = m_start[p], end = m_start[p + 1];
  for (int at = begin + item; at < end; at += items) start_entry(t, p, m_column[at], values, at);
  for (int last = end; last > begin; last -= PANEL / BS) {
    const int first = max(begin, last - PANEL / BS), count = last - first;
    global scalar *panel = values + (long)first * BLOCK;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    for (int pair = item; pair < count * count; pair += items) {
      const int row = pair % count, column = pair / count;
      scalar block[BLOCK];
      clear_block(block);
      if (row > column) fetch_block(t, m_column[first + row], m_column[first + column], block);
      for (int e = 0; e < BLOCK; ++e) dense[row * BS + e % BS + PANEL * (column * BS + e / BS)] = block[e];
    }
    for (int e = item; e < count * BLOCK; e += items) sides[e / BS + PANEL * (e % BS)] = panel[e];
    solve_unit_lower(TRANSPOSED, count * BS, dense, BS, sides, PANEL);
    for (int e = item; e < count * BLOCK; e += items) panel[e] = sides[e / BS + PANEL * (e % BS)];
    for (int at = first; at < last; ++at) {
      barrier(CLK_GLOBAL_MEM_FENCE);
      const int k = m_column[at];
      scalar known[BLOCK];
      load_block(values, at, known);
      for (int b = t.start[k] + item; b < t.start[k + 1]; b += items) {
        const int target = lower_bound(m_column, begin, first, t.column[b]);
        if (target < first && m_column[target] == t.column[b]) subtract_product(known, t, b, values, target);
      }
    }
  }
}
