#pragma once
#include <optional>

namespace gpupc {

class Pattern;

// What one pass over a pattern tells.
struct PatternFingerprint {
  bool symmetric = false;  // as far as a hash of 64 bits can tell
  int longest_row = 0;
  std::optional<int> first_row_without_diagonal = {};
  std::optional<int> first_unsorted_row = {};  // whose columns do not rise, or leave the matrix
};

// Waits for the device. Pattern::fingerprint keeps the result.
PatternFingerprint fingerprint_of(const Pattern &pattern);

}  // namespace gpupc
