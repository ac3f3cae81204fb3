// Patterns that grow, by fill, powers or tiles, are refused before they are allocated.
#pragma once
#include "device/device.hpp"

namespace gpupc {

// The most entries that a new pair of triangles can have, with all their copies, in 32-bit indices and the memory
// that is free.
std::int64_t entry_limit(const Device &device, const KernelConfig &config);
// The same, for a pattern that fits itself to the room.
std::int64_t entries_to_spare(const Device &device, const KernelConfig &config);
[[noreturn]] void refuse_pattern(const std::string &what, std::int64_t entries, const Device &device,
                                 const KernelConfig &config);

}  // namespace gpupc
