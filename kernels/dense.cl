// A work-group's dense triangular solve in local memory.

#define SOLVE_LOWER 1
#define SOLVE_UNIT 2
#define SOLVE_TRANSPOSED 4

// Overwrites the n x count matrix b with the solution of op(t) x = b. Both are stored by columns, `stride` apart.
// `kind` says whether t is lower or upper, has a unit diagonal, and is to be transposed. All work-items of the
// group must call this; at each step one owns a strided set of the entries still to be updated.
INLINE void dense_triangular_solve(int kind, int n, local const scalar *t, int count, local scalar *b, int stride) {
  const bool transposed = kind & SOLVE_TRANSPOSED, forward = ((kind & SOLVE_LOWER) != 0) != transposed;
  const int item = get_local_id(0), items = get_local_size(0);
  for (int step = 0; step < n; ++step) {
    barrier(CLK_LOCAL_MEM_FENCE);
    const int k = forward ? step : n - 1 - step, rest = n - 1 - step;
    const scalar scale = kind & SOLVE_UNIT ? ONE : reciprocal(t[k + stride * k]);
    for (int e = item; e < rest * count; e += items) {
      const int r = e % rest + (forward ? k + 1 : 0), c = e / rest;
      const scalar entry = transposed ? t[k + stride * r] : t[r + stride * k];
      b[r + stride * c] -= times(entry, times(scale, b[k + stride * c]));
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int e = item; e < (kind & SOLVE_UNIT ? 0 : n * count); e += items) {
    const int r = e % n, c = e / n;
    b[r + stride * c] = times(b[r + stride * c], reciprocal(t[r + stride * r]));
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}
