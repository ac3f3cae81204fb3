#pragma once
#include "device/device.hpp"

namespace gpupc {

// Host memory of the caller's, which a device reads and writes while the host goes on. It must outlive this object.
class PinnedMemory {
 public:
  // Memory that a GPU's driver will not pin is only slower.
  PinnedMemory(Device device, char *memory, std::size_t bytes);
  ~PinnedMemory();
  PinnedMemory(const PinnedMemory &) = delete;
  PinnedMemory &operator=(const PinnedMemory &) = delete;

  const Device &device() const { return device_; }
  // `from` and `to` point into the memory, and `bytes` is not zero.
  cl::Event start_write(const Memory &to, std::size_t offset, const char *from, std::size_t bytes) const;
  cl::Event start_read(const Memory &from, std::size_t offset, char *to, std::size_t bytes) const;

 private:
  Device device_;
  cl::Buffer wrapped_;
  void *mapped_ = nullptr;
};

// As memcpy, but past the caches where the processor can. A device reads pinned memory at half the speed from there.
void copy_for_device(char *to, const char *from, std::size_t bytes);

}  // namespace gpupc
