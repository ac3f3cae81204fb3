#pragma once
#include <cstddef>

namespace gpupc {

// The largest power of two that is at most `value`, and at least 1.
inline int floor_power_of_two(std::size_t value) {
  int power = 1;
  while (2 * static_cast<std::size_t>(power) <= value) power *= 2;
  return power;
}

// The smallest power of two that is at least `value`, but at most the power of two `limit`.
inline int ceil_power_of_two(double value, int limit) {
  int power = 1;
  while (power < value && power < limit) power *= 2;
  return power;
}

}  // namespace gpupc
