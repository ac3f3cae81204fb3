#pragma once
#include "device/device.hpp"

namespace gpupc {

// Turns counts into offsets, in place. The last element is not read, and gets the total, which is also returned. A
// total of INT_MAX stands for any from there up.
int counts_to_offsets(const Device &device, const Buffer<int> &counts);

}  // namespace gpupc
