#pragma once
#include <optional>

#include "linalg/host_pattern.hpp"

namespace gpupc {

// A pattern, unless it would pass the limit on entries. In that case nothing of its size was allocated.
struct BoundedPattern {
  std::optional<HostPattern> pattern;
  std::int64_t entries = 0;  // without a pattern, an estimate that is over the limit
};

// Whether a pattern is symmetric.
enum class Twins { all_stored, some_missing };

// The off-diagonal pattern of ILU(fill_level) for elimination in the order that `inverse_order` gives; empty is
// natural.
BoundedPattern with_fill(PatternView pattern, Twins twins, const Indices &inverse_order, int fill_level,
                         std::int64_t limit);

// The off-diagonal pattern of (I + T)^exponent.
BoundedPattern power_of(PatternView triangle, int exponent, std::int64_t limit);

}  // namespace gpupc
