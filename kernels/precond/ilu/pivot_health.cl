#include "device/reduction.clh"
#include "linalg/csr.clh"

// Three rounds of maxima over the pivots D_p, each with the matrix's diagonal block A_p:
//   the growth, a row sum of |D_p| under the scaling that balances the matrix, and the cancellation, the trace of
//     |inverse(D_p)| max(|D_p|, |A_p|) over the block size, which no scaling changes;
//   1 if an A_p is not positive definite, and 1 if one is not negative definite;
//   the same for the D_p.
// A work-item owns a strided set of pivots.
kernel void inspect_pivots(int rows, global const int *order, CSR_PARAMETERS(a), global const double *row_scale,
                           global const double *column_scale, global const scalar *diagonal,
                           global const scalar *inverse_diagonal, global scalar *partial) {
  local scalar scratch[2 * GROUP];
  const Csr a = CSR(a);
  double growth = 0, cancellation = 0;
  bool matrix_positive = true, matrix_negative = true, pivots_positive = true, pivots_negative = true;
  for (long p = get_global_id(0); p < rows; p += get_global_size(0)) {
    const long i = order[p];
    scalar given[BLOCK], pivot[BLOCK];
    fetch_block(a, i, i, given);
    load_block(diagonal, p, pivot);
    double trace = 0;
    for (int r = 0; r < BS; ++r) {
      double row_sum = 0;
      for (int c = 0; c < BS; ++c) {
        const double size = magnitude(pivot[r + BS * c]);
        row_sum += size * column_scale[i * BS + c];
        trace += magnitude(inverse_diagonal[p * BLOCK + c + BS * r]) * fmax(size, magnitude(given[r + BS * c]));
      }
      growth = fmax(growth, row_scale[i * BS + r] * row_sum);
    }
    cancellation = fmax(cancellation, trace / BS);
    matrix_positive &= is_definite(given, 1);
    matrix_negative &= is_definite(given, -1);
    pivots_positive &= is_definite(pivot, 1);
    pivots_negative &= is_definite(pivot, -1);
  }
  store_group_pair(REDUCE_MAXIMUM, from_real(growth), from_real(cancellation), 0, scratch, partial);
  store_group_pair(REDUCE_MAXIMUM, from_real(!matrix_positive), from_real(!matrix_negative), 1, scratch, partial);
  store_group_pair(REDUCE_MAXIMUM, from_real(!pivots_positive), from_real(!pivots_negative), 2, scratch, partial);
}
