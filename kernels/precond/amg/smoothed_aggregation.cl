#include "linalg/csr.clh"
#include "linalg/row_team.clh"

// S = I - damping inverse(D) F, on the symmetric pattern of A. F is A with the entries that are not `kept` moved to the
// diagonal. If A is read transposed, so is D. A team owns a block row. Its work-items first scale a strided set of its
// blocks each, and then lump a strided set of the scalars of all blocks.
kernel void damped_jacobi_matrix(ROW_TEAM_PARAMETERS, CSR_PARAMETERS(a), global const uchar *kept,
                                 global const scalar *inverse_diagonal, double damping, global scalar *s_values) {
  const Csr a = CSR(a);
  const RowTeam team = ROW_TEAM(a.start);
  for (long at = team.begin + team.lane; at < team.end; at += lanes) {
    scalar inverse[BLOCK], block[BLOCK], result[BLOCK];
    load_block(inverse_diagonal, team.row, inverse);
    if (a.flags & CSR_TRANSPOSED) transpose(inverse);
    block_at(a, team.row, a.column[at], at, block);
    set_diagonal(result, from_real(a.column[at] == team.row));
    add_product(result, -damping, inverse, block);
    store_block(result, s_values, at);
  }
  barrier(CLK_GLOBAL_MEM_FENCE);
  for (int e = team.lane; e < BLOCK && team.has_row; e += lanes) {
    scalar lumped = ZERO;
    for (long at = team.begin; at < team.end; ++at) {
      if (kept[at]) continue;
      lumped += s_values[at * BLOCK + e];
      s_values[at * BLOCK + e] = ZERO;
    }
    if (magnitude(lumped) == 0) continue;
    s_values[(long)find_entry(a.start, a.column, team.row, team.row) * BLOCK + e] += lumped;
  }
}
