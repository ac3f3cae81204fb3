#pragma once
#include <optional>

#include "linalg/pattern.hpp"
#include "linalg/permutation.hpp"

namespace gpupc {

// Rows in levels, as LevelSets has them, but on the device.
struct DeviceLevels {
  SharedPermutation numbering;
  std::vector<int> start;
};

// What `colour` of ordering.hpp gives for a symmetric graph. It gives nothing if there are over 64 colours, or if a
// row has waited for the chain of its earlier neighbours for more than `most_rounds`.
std::optional<DeviceLevels> colour_on_device(const Pattern &graph, int most_rounds);

}  // namespace gpupc
