// An array's checksum is the exclusive or of its bytes' count and of a term for each pair of its 64-bit words. The last
// pair is filled up with zeros. Shared by host and device.
#pragma once

#ifdef __cplusplus
#include <cstdint>
typedef std::uint64_t ChecksumWord;
static inline ChecksumWord folded_product(ChecksumWord a, ChecksumWord b) {
  const __uint128_t product = static_cast<__uint128_t>(a) * b;
  return static_cast<ChecksumWord>(product) ^ static_cast<ChecksumWord>(product >> 64);
}
#else
typedef ulong ChecksumWord;
static inline ChecksumWord folded_product(ChecksumWord a, ChecksumWord b) { return a * b ^ mul_hi(a, b); }
#endif

// One multiplication for two words keeps up with a core's reading from memory. The keys make the place count, and keep
// zeros from hiding their neighbours.
static inline ChecksumWord checksum_term(ChecksumWord first, ChecksumWord second, ChecksumWord place) {
  const ChecksumWord key = (place + 1) * 0xC2B2AE3D27D4EB4FUL;
  return folded_product(first ^ key, second ^ key ^ 0xD6E8FEB86659FD93UL);
}
