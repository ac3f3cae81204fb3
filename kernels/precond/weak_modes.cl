#include "device/reduction.clh"
#include "linalg/csr.clh"

// A row whose sum is more than this of its size holds its own level, so that it is no part of a weak mode.
#define MOST_LOSS 0.01

// A block row's size is the sum of its magnitudes, and its loss the sum of the magnitudes of its scalar rows' sums.
// The first round has maxima: the size of a row with little loss, and the inverse size of one that is coupled to
// others. The second adds up the losses and the sizes of all coupled rows. A work-item owns a strided set of block
// rows.
kernel void measure_rows(int rows, PATTERN_PARAMETERS(pattern), CSR_PARAMETERS(a), global scalar *partial) {
  local scalar scratch[2 * GROUP];
  const Csr a = CSR(a);
  double largest = 0, inverse_of_smallest = 0, losses = 0, sizes = 0;
  for (long i = get_global_id(0); i < rows; i += get_global_size(0)) {
    scalar block[BLOCK], sum[BS] = {0};
    double size = 0, loss = 0;
    bool is_coupled = false;
    for (long at = pattern_start[i]; at < pattern_start[i + 1]; ++at) {
      block_at(a, i, pattern_column[at], at, block);
      for (int e = 0; e < BLOCK; ++e) {
        size += magnitude(block[e]);
        sum[e % BS] += block[e];
        is_coupled |= pattern_column[at] != i && magnitude(block[e]) > 0;
      }
    }
    if (!is_coupled) continue;
    for (int r = 0; r < BS; ++r) loss += magnitude(sum[r]);
    if (loss <= MOST_LOSS * size) largest = fmax(largest, size);
    inverse_of_smallest = fmax(inverse_of_smallest, 1 / size);
    losses += loss;
    sizes += size;
  }
  store_group_pair(REDUCE_MAXIMUM, from_real(largest), from_real(inverse_of_smallest), 0, scratch, partial);
  store_group_pair(REDUCE_SUM, from_real(losses), from_real(sizes), 1, scratch, partial);
}
