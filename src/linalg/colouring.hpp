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

// What `colour` of ordering.hpp gives for a symmetric graph. It gives nothing if there are over 64 colours, or if the
// rows wait for each other in such long chains that the host is sooner.
std::optional<DeviceLevels> colour_on_device(const Pattern &graph);

}  // namespace gpupc
