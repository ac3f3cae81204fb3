// Copying a matrix into the layout and the precision in which it is applied.
#pragma once
#include <functional>

#include "device/status.hpp"
#include "linalg/matrix.hpp"
#include "linalg/pack_status.h"

namespace gpupc {

struct Packing {
  Precision precision = Precision::fp64;
  Buffer<int> status = {};  // with the slots of kernels/linalg/pack_status.h; empty if faults are of no interest
};

// Square blocks, one for each block row, that are packed along with a matrix.
struct DiagonalBlocks {
  Scalars blocks;  // empty if there are none
  Transpose transpose = Transpose::no;
};

struct PackResult {
  Precision precision = Precision::fp64;
  std::optional<int> nonfinite_block_row;
};

// Calls `pack` for the wanted precision, and again for double if the values pass the range of single.
inline PackResult pack_within_range(const Device &device, Precision wanted,
                                    const std::function<void(const Packing &)> &pack) {
  const DeviceStatus status(device, PACK_STATUS_SLOTS);
  pack({wanted, status.slots()});
  const auto faults = status.read();
  if (faults[PACK_NONFINITE] || !faults[PACK_BEYOND_SINGLE]) return {wanted, faults[PACK_NONFINITE]};
  pack({Precision::fp64});
  return {Precision::fp64, std::nullopt};
}

}  // namespace gpupc
