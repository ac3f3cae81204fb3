// Patterns that are computed on the device. The time for a long row grows with its length, not with the square of it.
#pragma once
#include <cstdint>

#include "linalg/pattern.hpp"

namespace gpupc {

// One byte for each entry of a pattern: whether it counts. An empty mask keeps all.
using EntryMask = Buffer<std::uint8_t>;

// The pattern of the product, in the account of `device`. Null if it has more than `most_entries`, or 2^31.
SharedPattern product_pattern(const Device &device, const Pattern &left, const Pattern &right,
                              std::int64_t most_entries, const EntryMask &kept_of_left = {});

// The entries that count.
SharedPattern masked_pattern(const Pattern &pattern, const EntryMask &kept);

// Pattern::transposed keeps the result.
SharedPattern transpose_on_device(const Pattern &pattern);

}  // namespace gpupc
