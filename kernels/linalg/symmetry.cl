#include "device/reduction.clh"
#include "linalg/csr.clh"

// The sums of |a_ij - a_ji|^2 and of |a_ij - conj(a_ji)|^2 over the upper triangle. A work-item owns a strided set of
// block rows.
kernel void measure_symmetry(int rows, CSR_PARAMETERS(a), global scalar *partial) {
  local scalar scratch[2 * GROUP];
  const Csr a = CSR(a);
  double from_symmetric = 0, from_hermitian = 0;
  for (long i = get_global_id(0); i < rows; i += get_global_size(0)) {
    for (int at = lower_bound(a.column, a.start[i], a.start[i + 1], i); at < a.start[i + 1]; ++at) {
      scalar block[BLOCK], twin[BLOCK];
      load_block(a.values, at, block);
      fetch_block(a, a.column[at], i, twin);
      transpose(twin);
      for (int e = 0; e < BLOCK; ++e) {
        from_symmetric += squared(block[e] - twin[e]);
        from_hermitian += squared(block[e] - conjugate(twin[e]));
      }
    }
  }
  store_group_sums(from_real(from_symmetric), from_real(from_hermitian), scratch, partial);
}

// The largest |a_ij - a_ji| and |a_ij - conj(a_ji)|, with the rows and columns scaled, over every `stride`-th block. A
// work-item owns a strided set of those.
kernel void largest_asymmetry(int rows, int stride, CSR_PARAMETERS(a), global const double *row_scale,
                              global const double *column_scale, global scalar *partial) {
  local scalar scratch[2 * GROUP];
  const Csr a = CSR(a);
  double from_symmetric = 0, from_hermitian = 0;
  for (long at = stride * get_global_id(0); at < a.start[rows]; at += stride * get_global_size(0)) {
    const long i = row_of(a.start, rows, at), j = a.column[at];
    scalar block[BLOCK], twin[BLOCK];
    load_block(a.values, at, block);
    fetch_block(a, j, i, twin);
    transpose(twin);
    for (int e = 0; e < BLOCK; ++e) {
      const double of_row = row_scale[i * BS + e % BS], of_column = column_scale[j * BS + e / BS];
      from_symmetric = fmax(from_symmetric, of_row * magnitude(block[e] - twin[e]) * of_column);
      from_hermitian = fmax(from_hermitian, of_row * magnitude(block[e] - conjugate(twin[e])) * of_column);
    }
  }
  store_group_pair(REDUCE_MAXIMUM, from_real(from_symmetric), from_real(from_hermitian), 0, scratch, partial);
}
