#pragma once
#include "device/traits.hpp"

namespace gpupc {

// A CPU device's compiler runs inside this process, also when a kernel is launched, and aborts or hangs if it runs out
// of memory. This throws unless the process can still get `bytes`, and what that compiler needs. On a GPU it does
// nothing.
void require_headroom(const DeviceTraits &device, std::size_t bytes = 0);

}  // namespace gpupc
