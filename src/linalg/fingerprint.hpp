#pragma once
#include <optional>

#include "linalg/host_pattern.hpp"

namespace gpupc {

// What one pass over a pattern tells. The hashes are 64-bit sums over a triangle, the same for (i, j) and (j, i).
struct PatternFingerprint {
  int rows = 0;
  int columns = 0;
  std::uint64_t lower_hash = 0;
  std::uint64_t upper_hash = 0;
  std::optional<int> first_row_without_diagonal = {};
  std::optional<int> first_unsorted_row = {};  // whose columns do not rise, or leave the matrix

  bool symmetric() const { return rows == columns && lower_hash == upper_hash; }
};

PatternFingerprint fingerprint_of(PatternView pattern);

}  // namespace gpupc
