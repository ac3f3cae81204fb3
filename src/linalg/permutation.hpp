#pragma once
#include <memory>

#include "base/bulk_array.hpp"
#include "device/device.hpp"

namespace gpupc {

// A renumbering of block rows, on both sides. Row p of the new numbering is row order[p] of the caller's.
struct Permutation {
  Permutation(const Device &device, Indices new_to_old, Indices old_to_new)
      : order(std::move(new_to_old)),
        inverse_order(std::move(old_to_new)),
        device_order(device.upload(order)),
        device_inverse_order(device.upload(inverse_order)) {}

  Indices order, inverse_order;
  Buffer<int> device_order, device_inverse_order;
};

// Null renumbers nothing.
using SharedPermutation = std::shared_ptr<const Permutation>;

inline Buffer<int> device_order(const SharedPermutation &permutation) {
  return permutation ? permutation->device_order : Buffer<int>();
}

inline Buffer<int> device_inverse_order(const SharedPermutation &permutation) {
  return permutation ? permutation->device_inverse_order : Buffer<int>();
}

}  // namespace gpupc
