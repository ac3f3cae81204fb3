// Arithmetic on real or complex scalars, and sums over a work-group. Every program starts with this file.
// Definitions: BS (block size), COMPLEX, SINGLE (storage), COLUMNS (right-hand sides), GROUP (largest work-group).
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define INLINE static inline __attribute__((always_inline))
#define BLOCK (BS * BS)

#if COMPLEX
typedef double2 scalar;
typedef float2 single;
INLINE scalar from_pair(double2 a) { return a; }
INLINE scalar from_real(double a) { return (double2)(a, 0.0); }
INLINE scalar from_single(single a) { return convert_double2(a); }
INLINE single to_single(scalar a) { return convert_float2(a); }
INLINE double real_part(scalar a) { return a.x; }
INLINE double magnitude(scalar a) { return hypot(a.x, a.y); }
INLINE double squared(scalar a) { return a.x * a.x + a.y * a.y; }
INLINE bool is_finite(scalar a) { return isfinite(a.x) && isfinite(a.y); }
INLINE scalar conjugate(scalar a) { return (double2)(a.x, -a.y); }
INLINE scalar times(scalar a, scalar b) { return (double2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
INLINE scalar reciprocal(scalar a) { return conjugate(a) / magnitude(a) / magnitude(a); }
#else
typedef double scalar;
typedef float single;
INLINE scalar from_pair(double2 a) { return a.x; }
INLINE scalar from_real(double a) { return a; }
INLINE scalar from_single(single a) { return a; }
INLINE single to_single(scalar a) { return (float)a; }
INLINE double real_part(scalar a) { return a; }
INLINE double magnitude(scalar a) { return fabs(a); }
INLINE double squared(scalar a) { return a * a; }
INLINE bool is_finite(scalar a) { return isfinite(a); }
INLINE scalar conjugate(scalar a) { return a; }
INLINE scalar times(scalar a, scalar b) { return a * b; }
INLINE scalar reciprocal(scalar a) { return 1.0 / a; }
#endif

#define ZERO from_real(0.0)
#define ONE from_real(1.0)

#if SINGLE
typedef single stored;
INLINE scalar from_stored(stored a) { return from_single(a); }
#else
typedef scalar stored;
INLINE scalar from_stored(stored a) { return a; }
#endif

// Leaves the sums of `first` and of `second` over the work-group in partial[2 g] and partial[2 g + 1], where g is
// the group's number. `scratch` holds 2 GROUP scalars. The order of additions is fixed, so results repeat.
INLINE void store_group_sums(scalar first, scalar second, local scalar *scratch, global scalar *partial) {
  const int item = get_local_id(0);
  scratch[item] = first;
  scratch[GROUP + item] = second;
  for (int span = get_local_size(0) / 2; span > 0; span /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < span) {
      scratch[item] += scratch[item + span];
      scratch[GROUP + item] += scratch[GROUP + item + span];
    }
  }
  if (item == 0) {
    partial[2 * get_group_id(0)] = scratch[0];
    partial[2 * get_group_id(0) + 1] = scratch[GROUP];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}
