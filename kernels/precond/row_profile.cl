// Four short numbers for each scalar row, by which later values are compared with the matrix's. Three are logarithms:
//   the size, the sum of the row's magnitudes;
//   the magnitude of its sum, in which a storage term shows however small it is;
//   the mean of its magnitudes with the power 1/8, in which a weak coupling shows. Its weights look random,
//   so that it also shows strong and weak ones that change places.
// The fourth is the sign of the diagonal entry, or 0 if that is a small part of the size.
#include "device/reduction.clh"
#include "linalg/csr.clh"
#include "precond/random_sign.clh"

#define STEPS_PER_OCTAVE 30
// Of the size. A smaller sum is rounding.
#define LEAST_SUM 1e-13
#define SIGNIFICANT_DIAGONAL 0.25

typedef struct {
  double size[BS], roots[BS], weights;
  scalar sum[BS];
} RowSums;

INLINE void add_block(const scalar *block, long at, RowSums *sums) {
  const double weight = 1 + (random_bits(at) >> 24);
  sums->weights += weight;
  for (int r = 0; r < BS; ++r) {
    double size = 0;
    for (int c = 0; c < BS; ++c) {
      size += magnitude(block[r + BS * c]);
      sums->sum[r] += block[r + BS * c];
    }
    sums->size[r] += size;
    sums->roots[r] += weight * sqrt(sqrt(sqrt(size)));
  }
}

INLINE short in_steps(double octaves) { return convert_short_sat_rte(STEPS_PER_OCTAVE * octaves); }

// `beside`, which may be null, has the rows' entries in other ranks' columns. A work-item owns a block row.
kernel void take_profile(int rows, PATTERN_PARAMETERS(pattern), CSR_PARAMETERS(a), global const int *beside_start,
                         global const scalar *beside_values, global short4 *profile) {
  const long i = get_global_id(0);
  if (i >= rows) return;
  const Csr a = CSR(a);
  RowSums sums = {0};
  double diagonal[BS] = {0};
  scalar block[BLOCK];
  for (long at = pattern_start[i]; at < pattern_start[i + 1]; ++at) {
    block_at(a, i, pattern_column[at], at, block);
    add_block(block, at, &sums);
    for (int r = 0; r < BS && pattern_column[at] == i; ++r) diagonal[r] = real_part(block[r + BS * r]);
  }
  for (long at = beside_start ? beside_start[i] : 0; beside_start && at < beside_start[i + 1]; ++at) {
    load_block(beside_values, at, block);
    add_block(block, at, &sums);
  }
  for (int r = 0; r < BS; ++r) {
    const double size = sums.size[r], sum = magnitude(sums.sum[r]) + LEAST_SUM * size;
    const short diagonal_sign = fabs(diagonal[r]) > SIGNIFICANT_DIAGONAL * size ? sign(diagonal[r]) : 0;
    profile[i * BS + r] = (short4)(in_steps(log2(size)), in_steps(log2(sum)),
                                   in_steps(8 * log2(sums.roots[r] / fmax(sums.weights, 1))), diagonal_sign);
  }
}

// Leaves two rounds. The first has maxima, in octaves: the change of any measure, and that of a size. A change of
// sign is infinite. The second counts the rows that have changed their sign, or by over `reshaping` octaves the ratio
// of their mean to their size. A work-item owns a strided set of runs of scalar rows. It adds up their sums before it
// compares them, since a single one may pass through zero by chance.
kernel void compare_profiles(int rows, int run, global const short4 *before, global const short4 *now, double reshaping,
                             global scalar *partial) {
  local scalar scratch[2 * GROUP];
  float of_any = 0, of_size = 0;
  int reshaped = 0;
  for (long first = run * get_global_id(0); first < rows; first += run * get_global_size(0)) {
    float old_sums = 0, new_sums = 0;
    for (long i = first; i < min(first + run, (long)rows); ++i) {
      const float4 old = convert_float4(before[i]) / STEPS_PER_OCTAVE, own = convert_float4(now[i]) / STEPS_PER_OCTAVE;
      const float4 change = own - old;
      const bool sign_changed = old.w * own.w < 0;
      of_size = fmax(of_size, sign_changed ? INFINITY : fabs(change.x));
      of_any = fmax(of_any, fabs(change.z));
      reshaped += sign_changed || fabs(change.z - change.x) > reshaping;
      // A row of zeros has no sum to compare.
      if (before[i].x == SHRT_MIN) continue;
      old_sums += exp2(old.y - old.x);
      new_sums += exp2(own.y - old.x);
    }
    if (old_sums > 0) of_any = fmax(of_any, fabs(log2(new_sums / old_sums)));
  }
  store_group_pair(REDUCE_MAXIMUM, from_real(fmax(of_any, of_size)), from_real(of_size), 0, scratch, partial);
  store_group_pair(REDUCE_SUM, from_real(reshaped), ZERO, 1, scratch, partial);
}
