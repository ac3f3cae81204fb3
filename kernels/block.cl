// Dense BS x BS blocks in private memory, by columns as in MATBAIJ.

INLINE void load_block(global const scalar *values, long index, scalar *block) {
  for (int e = 0; e < BLOCK; ++e) block[e] = values[index * BLOCK + e];
}

INLINE void store_block(const scalar *block, global scalar *values, long index) {
  for (int e = 0; e < BLOCK; ++e) values[index * BLOCK + e] = block[e];
}

INLINE void set_diagonal(scalar *block, scalar value) {
  for (int e = 0; e < BLOCK; ++e) block[e] = e % (BS + 1) == 0 ? value : ZERO;
}

INLINE void transpose(scalar *block) {
  for (int c = 0; c < BS; ++c) {
    for (int r = 0; r < c; ++r) {
      const scalar above = block[r + BS * c];
      block[r + BS * c] = block[c + BS * r];
      block[c + BS * r] = above;
    }
  }
}

// sum += sign a b
INLINE void add_product(scalar *sum, double sign, const scalar *a, const scalar *b) {
  for (int c = 0; c < BS; ++c) {
    for (int k = 0; k < BS; ++k) {
      for (int r = 0; r < BS; ++r) sum[r + BS * c] += times(a[r + BS * k], sign * b[k + BS * c]);
    }
  }
}

INLINE bool block_is_finite(const scalar *block) {
  bool finite = true;
  for (int e = 0; e < BLOCK; ++e) finite = finite && is_finite(block[e]);
  return finite;
}

// Whether elimination without pivoting meets only pivots whose real part has the given sign.
INLINE bool is_definite(const scalar *block, double sign) {
  scalar a[BLOCK];
  for (int e = 0; e < BLOCK; ++e) a[e] = block[e];
  for (int k = 0; k < BS; ++k) {
    if (!(sign * real_part(a[k + BS * k]) > 0)) return false;
    const scalar inverse = reciprocal(a[k + BS * k]);
    for (int c = k + 1; c < BS; ++c) {
      for (int r = k + 1; r < BS; ++r) a[r + BS * c] -= times(times(a[r + BS * k], inverse), a[k + BS * c]);
    }
  }
  return true;
}

// Row weights that balance the block's rows and columns, so that the choice of pivots does not hang on units.
INLINE void balance_rows(const scalar *a, double *row_weight) {
  double column_weight[BS];
  for (int r = 0; r < BS; ++r) row_weight[r] = 1;
  for (int pass = 0; pass < 3; ++pass) {
    for (int c = 0; c < BS; ++c) {
      double sum = 0;
      for (int r = 0; r < BS; ++r) sum += row_weight[r] * magnitude(a[r + BS * c]);
      column_weight[c] = sum > 0 ? 1 / sum : 1;
    }
    for (int r = 0; r < BS; ++r) {
      double sum = 0;
      for (int c = 0; c < BS; ++c) sum += column_weight[c] * magnitude(a[r + BS * c]);
      row_weight[r] = sum > 0 ? 1 / sum : 1;
    }
  }
}

typedef struct {
  double relative;  // a pivot is zero at or under this fraction of the terms that it was summed from,
  double absolute;  // or at or under this
  double repair;    // added to a zero pivot
} PivotRule;

// Gauss-Jordan inversion with row pivoting; `a` is used up. size[e] is the sum of the magnitudes of the terms
// that made a[e], which no scaling of rows or columns changes relative to a[e]. Returns the first column with a
// zero pivot, or -1, and that pivot's threshold in `missed`.
INLINE int invert_block(scalar *a, double *size, PivotRule rule, scalar *inverse, double *missed) {
  double weight[BS];
  if (BS > 1) balance_rows(a, weight);
  set_diagonal(inverse, ONE);
  int zero_column = -1;
  for (int k = 0; k < BS; ++k) {
    // Swapping as better rows turn up keeps every index a compile-time constant.
    for (int r = k + 1; r < BS; ++r) {
      if (!(weight[r] * magnitude(a[r + BS * k]) > weight[k] * magnitude(a[k + BS * k]))) continue;
      const double row_weight = weight[r];
      weight[r] = weight[k], weight[k] = row_weight;
      for (int c = 0; c < BS; ++c) {
        const int from = r + BS * c, to = k + BS * c;
        const scalar entry = a[from], inverse_entry = inverse[from];
        const double entry_size = size[from];
        a[from] = a[to], inverse[from] = inverse[to], size[from] = size[to];
        a[to] = entry, inverse[to] = inverse_entry, size[to] = entry_size;
      }
    }
    scalar pivot = a[k + BS * k];
    const double threshold = fmax(rule.relative * size[k + BS * k], rule.absolute);
    if (magnitude(pivot) <= threshold) {
      if (zero_column < 0) zero_column = k, *missed = threshold;
      // A block's inverse is explicit, and would be all rounding errors if the repair were much smaller than this.
      const double least = BS > 1 && rule.repair > 0 ? 0x1p-26 * size[k + BS * k] : 0;
      pivot += from_real(fmax(rule.repair, least));
    }
    const scalar scale = reciprocal(pivot);
    for (int c = 0; c < BS; ++c) {
      a[k + BS * c] = times(a[k + BS * c], scale);
      inverse[k + BS * c] = times(inverse[k + BS * c], scale);
    }
    for (int r = 0; r < BS; ++r) {
      if (r == k) continue;
      const scalar multiplier = a[r + BS * k];
      for (int c = 0; c < BS; ++c) {
        const scalar term = times(multiplier, a[k + BS * c]);
        a[r + BS * c] -= term;
        size[r + BS * c] += magnitude(term);
        inverse[r + BS * c] -= times(multiplier, inverse[k + BS * c]);
      }
    }
  }
  return zero_column;
}
