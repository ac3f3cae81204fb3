#include "linalg/fingerprint.hpp"

#include <cstring>
#include <numeric>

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

// A sum over the pairs of neighbouring numbers, each mixed with its place.
std::uint64_t checksum_of(const int *numbers, std::size_t count) {
  constexpr std::uint64_t place_step = 0xC2B2AE3D27D4EB4FU;
  std::vector<std::uint64_t> sums(part_count(count, 16 * rows_per_thread));
  for_each_part(static_cast<int>(sums.size()), count / 2, [&](int part, std::size_t begin, std::size_t end) {
    std::uint64_t sum = 0;
    for (std::size_t pair = begin; pair < end; ++pair) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, numbers + 2 * pair, sizeof bits);
      sum += mixed(bits + pair * place_step);
    }
    sums[part] = sum;
  });
  const std::uint64_t unpaired = count % 2 == 1 ? numbers[count - 1] : 0;
  return std::accumulate(sums.begin(), sums.end(), mixed(unpaired + count * place_step));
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

std::uint64_t checksum_of(PatternView pattern) {
  const std::uint64_t of_rows = mixed(checksum_of(pattern.start, pattern.rows + std::size_t{1}) + pattern.columns);
  return of_rows + checksum_of(pattern.column, pattern.entries());
}

}  // namespace gpupc
