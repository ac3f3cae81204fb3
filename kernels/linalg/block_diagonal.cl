// A block diagonal matrix. Scalar e of block p is at e rows + p, so that neighbouring work-items read neighbouring
// words. A work-item owns a block row.
#include "linalg/pack.clh"
#include "linalg/row.clh"

// Takes block i from blocks[inverse_order[i]], or from blocks[i] if that is null.
kernel void pack_block_diagonal(int rows, global const scalar *blocks, global const int *inverse_order,
                                global stored *packed, global int *status) {
  const long i = get_global_id(0);
  if (i >= rows) return;
  pack_diagonal(blocks, /*transposed=*/0, inverse_order ? inverse_order[i] : i, packed + i, rows, status);
}

// y = base + scale D x, or the same with D^T. `base` may be null, and it or x may be y.
kernel void multiply_block_diagonal(int rows, global const stored *restrict packed, int transposed,
                                    global const scalar *base, double scale, global const scalar *x, global scalar *y) {
  const long i = get_global_id(0);
  if (i >= rows) return;
  stored block[BLOCK];
  for (int e = 0; e < BLOCK; ++e) block[e] = packed[(transposed ? e / BS + e % BS * BS : e) * (long)rows + i];
  scalar own[ROW];
  load_row(x, i, rows * BS, own);
  scale_row(own, block);
  for (int e = 0; e < ROW; ++e) own[e] = scale * own[e] + (base ? base[row_index(i, rows * BS, e)] : ZERO);
  store_row(own, y, i, rows * BS);
}
