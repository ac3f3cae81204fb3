#include "device/scalar.clh"

// *first = the lowest position of a block that holds NaN or Inf. A work-item owns a strided set of scalars.
kernel void find_nonfinite(long scalars, int per_block, global const scalar *values, global int *first) {
  for (long e = get_global_id(0); e < scalars; e += get_global_size(0)) {
    if (!is_finite(values[e])) atomic_min(first, (int)(e / per_block));
  }
}
