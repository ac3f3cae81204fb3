#include "linalg/block.clh"
#include "linalg/pattern.clh"

// Gathers the entries of the scalar matrix a into the blocks of a pattern that covers them, with zeros between.
// A work-item owns a scalar row.
kernel void gather_blocks(int rows, PATTERN_PARAMETERS(a), global const scalar *a_values, PATTERN_PARAMETERS(blocks),
                          global scalar *values) {
  const long i = get_global_id(0);
  if (i >= rows) return;
  const int end = a_start[i + 1], p = i / BS, r = i % BS;
  int at = a_start[i];
  for (long block = blocks_start[p]; block < blocks_start[p + 1]; ++block) {
    for (int c = 0; c < BS; ++c) {
      const bool is_stored = at < end && a_column[at] == blocks_column[block] * BS + c;
      values[block * BLOCK + r + BS * c] = is_stored ? a_values[at++] : ZERO;
    }
  }
}
