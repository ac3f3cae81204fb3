#pragma once
#include <climits>
#include <optional>
#include <vector>

#include "device/device.hpp"

namespace gpupc {

// A few integers that kernels lower with atomic_min, to name the first row or entry that has some fault, or
// with atomic_dec, to count them.
class DeviceStatus {
 public:
  explicit DeviceStatus(Device device, int slots = 1)
      : device_(std::move(device)), slots_(device_.upload(std::vector<int>(slots, no_fault))) {}

  const Buffer<int> &slots() const { return slots_; }

  // Waits for the device. A slot that no kernel lowered is empty.
  std::vector<std::optional<int>> read() const {
    std::vector<std::optional<int>> faults;
    for (const int slot : device_.download<int>(slots_)) {
      faults.push_back(slot == no_fault ? std::nullopt : std::optional(slot));
    }
    return faults;
  }

  // Of a slot that was read.
  static int count(std::optional<int> slot) { return no_fault - slot.value_or(no_fault); }

 private:
  static constexpr int no_fault = INT_MAX;

  Device device_;
  Buffer<int> slots_;
};

}  // namespace gpupc
