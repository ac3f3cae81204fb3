#include "device/reduction.clh"
#include "linalg/csr.clh"

// is_zero_i says whether scalar row i has only zeros on the pattern; it may be null. Leaves two rounds of sums: the
// number of such rows; and the diagonal's magnitudes and real parts. A work-item owns a strided set of block rows.
kernel void find_zero_rows(int rows, PATTERN_PARAMETERS(pattern), CSR_PARAMETERS(a), global uchar *is_zero,
                           global scalar *partial) {
  local scalar scratch[2 * GROUP];
  const Csr a = CSR(a);
  double count = 0, magnitudes = 0, real_parts = 0;
  for (long i = get_global_id(0); i < rows; i += get_global_size(0)) {
    scalar block[BLOCK];
    fetch_block(a, i, i, block);
    int zero_bits = 0;
    for (int r = 0; r < BS; ++r) {
      magnitudes += magnitude(block[r + BS * r]);
      real_parts += real_part(block[r + BS * r]);
      zero_bits |= (magnitude(block[r + BS * r]) == 0) << r;
    }
    for (long at = pattern_start[i]; at < pattern_start[i + 1] && zero_bits; ++at) {
      fetch_block(a, i, pattern_column[at], block);
      for (int e = 0; e < BLOCK; ++e) zero_bits &= ~((magnitude(block[e]) != 0) << (e % BS));
    }
    count += popcount(zero_bits);
    for (int r = 0; r < BS && is_zero; ++r) is_zero[i * BS + r] = zero_bits >> r & 1;
  }
  store_group_pair(REDUCE_SUM, from_real(count), ZERO, 0, scratch, partial);
  store_group_pair(REDUCE_SUM, from_real(magnitudes), from_real(real_parts), 1, scratch, partial);
}

// a_ii = value, for the listed scalar rows. A work-item owns one.
kernel void set_diagonal_entries(int count, global const int *row, double value, PATTERN_PARAMETERS(a),
                                 global scalar *a_values) {
  const long k = get_global_id(0);
  if (k >= count) return;
  const long at = find_entry(a_start, a_column, row[k] / BS, row[k] / BS);
  a_values[at * BLOCK + row[k] % BS * (BS + 1)] = from_real(value);
}
