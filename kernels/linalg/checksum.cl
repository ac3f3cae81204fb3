#include "linalg/checksum.h"

// halves ^= the terms of the words, low half first. A work-item owns a strided set of their pairs.
kernel void add_to_checksum(long count, global const ulong *words, global uint *halves) {
  local uint of_group[2];
  const bool leads = get_local_id(0) == 0;
  if (leads) of_group[0] = of_group[1] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  ulong own = 0;
  for (long pair = get_global_id(0); 2 * pair < count; pair += get_global_size(0)) {
    own ^= checksum_term(words[2 * pair], 2 * pair + 1 < count ? words[2 * pair + 1] : 0, pair);
  }
  atomic_xor(of_group, (uint)own);
  atomic_xor(of_group + 1, (uint)(own >> 32));
  barrier(CLK_LOCAL_MEM_FENCE);
  if (leads) {
    atomic_xor(halves, of_group[0]);
    atomic_xor(halves + 1, of_group[1]);
  }
}
