// Exact inverses of dense diagonal tiles of I + T, for a strictly lower T.
#include "linalg/csr.clh"
#include "precond/ilu/dense.clh"

#define BASE 16

// A work-group owns a strided set of tiles. Tile number g has the rows members[g * size / BS ...], in rising order,
// and is padded with the identity to `size` unknowns. Its BASE x BASE diagonal parts are inverted by substitution.
// Then pairs of inverses B11, B22 are joined by B21 = -B22 A21 B11, which doubles their size. The result goes to the
// rows of M, whose pattern is the tiles' strictly lower part. `scratch` holds two tiles for each group.
kernel void invert_tiles(int rows, int size, global const int *members, CSR_PARAMETERS(t), global const int *m_start,
                         global scalar *values, global scalar *scratch) {
  local scalar part[BASE * BASE], part_inverse[BASE * BASE];
  const Csr t = CSR(t);
  const int item = get_local_id(0), items = get_local_size(0), per_tile = size / BS;
  global scalar *tile = scratch + 2 * get_group_id(0) * size * size, *product = tile + size * size;
  for (long first = get_group_id(0) * per_tile; first < rows; first += get_num_groups(0) * per_tile) {
    const int count = min((long)per_tile, rows - first);
    for (int e = item; e < size * size; e += items) tile[e] = ZERO;
    barrier(CLK_GLOBAL_MEM_FENCE);
    for (int pair = item; pair < count * count; pair += items) {
      const int row = pair % count, column = pair / count;
      if (row <= column) continue;
      scalar block[BLOCK];
      fetch_block(t, members[first + row], members[first + column], block);
      for (int e = 0; e < BLOCK; ++e) tile[row * BS + e % BS + size * (column * BS + e / BS)] = block[e];
    }
    barrier(CLK_GLOBAL_MEM_FENCE);

    for (int corner = 0; corner < size; corner += BASE) {
      global scalar *own = tile + corner + size * corner;
      for (int e = item; e < BASE * BASE; e += items) {
        part[e] = own[e % BASE + size * (e / BASE)];
        part_inverse[e] = e % (BASE + 1) == 0 ? ONE : ZERO;
      }
      solve_unit_lower(AS_STORED, BASE, part, BASE, part_inverse, BASE);
      for (int e = item; e < BASE * BASE; e += items) own[e % BASE + size * (e / BASE)] = part_inverse[e];
      barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }

    for (int span = BASE; span < size; span *= 2) {
      for (int e = item; e < size / 2 * span; e += items) {
        const int corner = e / (span * span) * 2 * span, r = corner + span + e % span, c = corner + e / span % span;
        scalar sum = ZERO;
        for (int k = c; k < corner + span; ++k) sum += times(tile[r + size * k], tile[k + size * c]);
        product[r + size * c] = sum;
      }
      barrier(CLK_GLOBAL_MEM_FENCE);
      for (int e = item; e < size / 2 * span; e += items) {
        const int corner = e / (span * span) * 2 * span, r = corner + span + e % span, c = corner + e / span % span;
        scalar sum = ZERO;
        for (int k = corner + span; k <= r; ++k) sum -= times(tile[r + size * k], product[k + size * c]);
        tile[r + size * c] = sum;
      }
      barrier(CLK_GLOBAL_MEM_FENCE);
    }

    for (int pair = item; pair < count * count; pair += items) {
      const int row = pair % count, column = pair / count;
      if (row <= column) continue;
      const long at = m_start[members[first + row]] + column;
      for (int e = 0; e < BLOCK; ++e) {
        values[at * BLOCK + e] = tile[row * BS + e % BS + size * (column * BS + e / BS)];
      }
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
  }
}
