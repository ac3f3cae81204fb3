// Incomplete sparse approximate inverses: (I + M) (I + T) = I on the pattern of M, for a strictly lower T. So
//
//   m_pj = -t_pj - sum over j < k < p of m_pk t_kj,
//
// from the last entry of the row to the first. Given the transpose of U, this is the inverse of I + U by columns.
#include "linalg/csr.clh"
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

// A work-item owns a row of at most `longest` entries.
kernel void invert_short_rows(int rows, int longest, CSR_PARAMETERS(t), PATTERN_PARAMETERS(m), global scalar *values) {
  const Csr t = CSR(t);
  const long p = get_global_id(0);
  if (p >= rows) return;
  const int begin = m_start[p], end = m_start[p + 1];
  if (end - begin > longest) return;
  for (int at = begin; at < end; ++at) start_entry(t, p, m_column[at], values, at);
  for (int at = end - 1; at > begin; --at) {
    const int k = m_column[at], b_end = t.start[k + 1];
    int a = begin, b = t.start[k];
    if (b == b_end) continue;
    scalar known[BLOCK];
    load_block(values, at, known);
    for (; next_common(m_column, &a, at, t.column, &b, b_end); ++a, ++b) subtract_product(known, t, b, values, a);
  }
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
