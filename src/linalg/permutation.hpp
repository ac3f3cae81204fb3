#pragma once
#include "base/bulk_array.hpp"
#include "device/device.hpp"

namespace gpupc {

// A renumbering of block rows. Row p of the new numbering is row order[p] of the caller's. It lives on the device, and
// comes to the host only if it is asked for.
class Permutation {
 public:
  Permutation(Device device, Buffer<int> new_to_old, Buffer<int> old_to_new)
      : device_order(std::move(new_to_old)), device_inverse_order(std::move(old_to_new)), device_(std::move(device)) {}
  Permutation(const Device &device, const Indices &new_to_old, const Indices &old_to_new)
      : Permutation(device, device.upload(new_to_old), device.upload(old_to_new)) {}

  const Indices &order() const { return on_host(device_order, order_); }
  const Indices &inverse_order() const { return on_host(device_inverse_order, inverse_order_); }

  Buffer<int> device_order, device_inverse_order;

 private:
  const Indices &on_host(const Buffer<int> &array, Indices &kept) const {
    if (kept.size() == array.size()) return kept;
    Indices copy(array.size());
    device_.read(array, copy.data(), array.bytes());
    return kept = std::move(copy);
  }

  Device device_;
  mutable Indices order_, inverse_order_;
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
