// Prefix sums of counts, which stop at INT_MAX. A work-item owns a run of `run` neighbouring counts.

// sums_r = the sum of run r
kernel void sum_runs(int size, int run, global const int *counts, global int *sums) {
  const long r = get_global_id(0), end = min((r + 1) * run, (long)size);
  if (r * run >= size) return;
  int sum = 0;
  for (long i = r * run; i < end; ++i) sum = add_sat(sum, counts[i]);
  sums[r] = sum;
}

// Replaces each count by the sum of those before it, and writes the total after the last. Run r starts from
// run_offsets[r], which is null if there is one run.
kernel void scan_runs(int size, int run, global const int *run_offsets, global int *counts) {
  const long r = get_global_id(0), end = min((r + 1) * run, (long)size);
  if (r > 0 && r * run >= size) return;
  int sum = run_offsets ? run_offsets[r] : 0;
  for (long i = r * run; i < end; ++i) {
    const int count = counts[i];
    counts[i] = sum;
    sum = add_sat(sum, count);
  }
  if (end == size) counts[size] = sum;
}
