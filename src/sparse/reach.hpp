#pragma once
#include <optional>

#include "sparse/pattern.hpp"

namespace gpupc {

// A pattern, unless it would pass the limit on entries. In that case nothing of its size was allocated.
struct Grown {
  std::optional<Pattern> pattern;
  std::int64_t entries = 0;  // without a pattern, an estimate that is over the limit
};

// The off-diagonal pattern of ILU(level) for elimination in the order that `rank` gives; empty is natural.
Grown with_fill(PatternView pattern, bool symmetric, const Indices &rank, int level, std::int64_t limit);

// The off-diagonal pattern of (I + T)^exponent.
Grown power_of(PatternView triangle, int exponent, std::int64_t limit);

}  // namespace gpupc
