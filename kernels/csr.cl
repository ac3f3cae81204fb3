// Look-ups in block CSR matrices with sorted columns.

// How stored values stand for a matrix; as Form in src/sparse/csr_matrix.hpp.
#define ENTRYWISE 1   // stored as scalars, read as blocks
#define MIRRORED 2    // the lower triangle is the transpose of the upper one,
#define HERMITIAN 4   // conjugated
#define TRANSPOSED 8  // the matrix is the transpose of the stored one

typedef struct {
  global const int *start;
  global const int *column;
  global const scalar *values;
  int form;
} Csr;

#define PATTERN_PARAMETERS(name) global const int *name##_start, global const int *name##_column
#define CSR_PARAMETERS(name) PATTERN_PARAMETERS(name), global const scalar *name##_values, int name##_form
#define CSR(name) \
  { name##_start, name##_column, name##_values, name##_form }

// The first position in [begin, end) whose column is at least `wanted`, or `end`.
INLINE int lower_bound(global const int *column, int begin, int end, int wanted) {
  while (begin < end) {
    const int middle = begin + (end - begin) / 2;
    if (column[middle] < wanted) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return begin;
}

// The position of entry (i, j), or -1.
INLINE int find_entry(global const int *start, global const int *column, int i, int j) {
  const int end = start[i + 1], at = lower_bound(column, start[i], end, j);
  return at < end && column[at] == j ? at : -1;
}

// Moves *a and *b on to the next column that both lists hold. Long lists are searched, so that the cost follows
// the shorter one.
INLINE bool next_common(global const int *first, int *a, int a_end, global const int *second, int *b, int b_end) {
  while (*a < a_end && *b < b_end) {
    const int left = first[*a], right = second[*b];
    if (left == right) return true;
    if (left < right) {
      *a = a_end - *a > 32 && first[*a + 8] < right ? lower_bound(first, *a, a_end, right) : *a + 1;
    } else {
      *b = b_end - *b > 32 && second[*b + 8] < left ? lower_bound(second, *b, b_end, left) : *b + 1;
    }
  }
  return false;
}

// Block (i, j) of the matrix; zero where nothing is stored.
INLINE void fetch_block(Csr a, int i, int j, scalar *block) {
  const bool mirrored = (a.form & MIRRORED) && i > j, swapped = mirrored || (a.form & TRANSPOSED);
  const int row = swapped ? j : i, column = swapped ? i : j;
  set_diagonal(block, ZERO);
  if (BS > 1 && (a.form & ENTRYWISE)) {
    for (int r = 0; r < BS; ++r) {
      const int end = a.start[row * BS + r + 1];
      int at = lower_bound(a.column, a.start[row * BS + r], end, column * BS);
      for (int c = 0; c < BS; ++c) {
        if (at < end && a.column[at] == column * BS + c) block[r + BS * c] = a.values[at++];
      }
    }
  } else {
    const int at = find_entry(a.start, a.column, row, column);
    if (at >= 0) load_block(a.values, at, block);
  }
  if (swapped) transpose(block);
  if (mirrored && (a.form & HERMITIAN)) {
    for (int e = 0; e < BLOCK; ++e) block[e] = conjugate(block[e]);
  }
  if ((a.form & MIRRORED) && i == j) {
    for (int c = 0; c < BS; ++c) {
      for (int r = 0; r < c; ++r) {
        block[c + BS * r] = a.form & HERMITIAN ? conjugate(block[r + BS * c]) : block[r + BS * c];
      }
    }
  }
}
