// Measures of a matrix that steer its factorization.

// The sums of |a_ij - a_ji|^2 and of |a_ij - conj(a_ji)|^2. A work-item owns a strided set of rows of the pattern.
kernel void measure_symmetry(int rows, PATTERN_PARAMETERS(lower), global const int *order, CSR_PARAMETERS(a),
                             global scalar *partial) {
  local scalar scratch[2 * GROUP];
  const Csr a = CSR(a);
  double symmetric = 0, hermitian = 0;
  for (long p = get_global_id(0); p < rows; p += get_global_size(0)) {
    for (int at = lower_start[p] - 1; at < lower_start[p + 1]; ++at) {
      const int i = order[p], j = at < lower_start[p] ? i : order[lower_column[at]];
      scalar block[BLOCK], twin[BLOCK];
      fetch_block(a, i, j, block);
      fetch_block(a, j, i, twin);
      transpose(twin);
      for (int e = 0; e < BLOCK; ++e) {
        symmetric += squared(block[e] - twin[e]);
        hermitian += squared(block[e] - conjugate(twin[e]));
      }
    }
  }
  store_group_sums(from_real(symmetric), from_real(hermitian), scratch, partial);
}

// For each row, what must be added to the diagonal to make it dominant and positive (x) or taken from it to make
// it dominant and negative (y), and whether the diagonal block is not positive (z) or not negative (w) definite.
// A work-item takes the largest of these over a strided set of rows.
kernel void measure_dominance(int rows, PATTERN_PARAMETERS(lower), PATTERN_PARAMETERS(upper), global const int *order,
                              CSR_PARAMETERS(a), global double4 *largest) {
  const Csr a = CSR(a);
  double4 most = (double4)(0.0);
  for (long p = get_global_id(0); p < rows; p += get_global_size(0)) {
    double sum[BS];
    scalar block[BLOCK];
    for (int r = 0; r < BS; ++r) sum[r] = 0;
    const int before = lower_start[p + 1] - lower_start[p], after = upper_start[p + 1] - upper_start[p];
    for (int k = 0; k <= before + after; ++k) {
      const int q = k < before           ? lower_column[lower_start[p] + k]
                    : k < before + after ? upper_column[upper_start[p] + k - before]
                                         : (int)p;
      fetch_block(a, order[p], order[q], block);
      for (int e = 0; e < BLOCK; ++e) sum[e % BS] += magnitude(block[e]);
    }
    for (int r = 0; r < BS; ++r) {
      const scalar diagonal = block[r + BS * r];
      most.x = fmax(most.x, sum[r] - magnitude(diagonal) - real_part(diagonal));
      most.y = fmax(most.y, sum[r] - magnitude(diagonal) + real_part(diagonal));
    }
    if (!is_definite(block, 1)) most.z = 1;
    if (!is_definite(block, -1)) most.w = 1;
  }
  largest[get_global_id(0)] = most;
}

// weight_i = |d_ii|^(-1/2): the diagonal scaling under which errors are measured. A zero d_ii gives way to the
// largest entry of its row in the block. A work-item owns a block row.
kernel void diagonal_weights(int rows, global const scalar *diagonal, global double *weight) {
  const long p = get_global_id(0);
  if (p >= rows) return;
  for (int r = 0; r < BS; ++r) {
    double size = magnitude(diagonal[p * BLOCK + r + BS * r]);
    if (size == 0) {
      for (int c = 0; c < BS; ++c) size = fmax(size, magnitude(diagonal[p * BLOCK + r + BS * c]));
    }
    weight[p * BS + r] = size > 0 ? 1 / sqrt(size) : 1;
  }
}
