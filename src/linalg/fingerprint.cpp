#include "linalg/fingerprint.hpp"

namespace gpupc {
namespace {

std::uint64_t mixed(std::uint64_t bits) {
  bits *= 0x9E3779B97F4A7C15U;
  bits = (bits ^ (bits >> 32)) * 0xD6E8FEB86659FD93U;
  return bits ^ (bits >> 32);
}

std::uint64_t pair_hash(int smaller, int larger) {
  return mixed((static_cast<std::uint64_t>(smaller) << 32 | static_cast<std::uint32_t>(larger)) + 1);
}

void add_row(PatternView pattern, int i, PatternFingerprint &print) {
  bool has_diagonal = false, rising = true;
  int previous = -1;
  for (const int j : pattern[i]) {
    if (j < i) {
      print.lower_hash += pair_hash(j, i);
    } else if (j > i) {
      print.upper_hash += pair_hash(i, j);
    } else {
      has_diagonal = true;
    }
    rising &= j > previous;
    previous = j;
  }
  if (!has_diagonal && !print.first_row_without_diagonal) print.first_row_without_diagonal = i;
  if ((!rising || previous >= pattern.columns) && !print.first_unsorted_row) print.first_unsorted_row = i;
}

}  // namespace

PatternFingerprint fingerprint_of(PatternView pattern) {
  std::vector<PatternFingerprint> parts(part_count(pattern.rows, rows_per_thread));
  for_each_part(static_cast<int>(parts.size()), pattern.rows, [&](int part, int begin, int end) {
    PatternFingerprint own;
    for (int i = begin; i < end; ++i) add_row(pattern, i, own);
    parts[part] = own;
  });
  PatternFingerprint whole{pattern.rows, pattern.columns};
  for (const PatternFingerprint &part : parts) {
    whole.lower_hash += part.lower_hash;
    whole.upper_hash += part.upper_hash;
    if (!whole.first_row_without_diagonal) whole.first_row_without_diagonal = part.first_row_without_diagonal;
    if (!whole.first_unsorted_row) whole.first_unsorted_row = part.first_unsorted_row;
  }
  return whole;
}

}  // namespace gpupc
