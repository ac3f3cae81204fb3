#include "device/headroom.hpp"

#include <sys/mman.h>

#include <new>

namespace gpupc {

void require_headroom(const DeviceTraits &device, std::size_t bytes) {
  if (device.gpu) return;
  constexpr std::size_t for_compiler = std::size_t{256} << 20;  // PoCL 3.1 takes about 150 MB
  void *trial = mmap(nullptr, bytes + for_compiler, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (trial == MAP_FAILED) throw std::bad_alloc();
  munmap(trial, bytes + for_compiler);
}

}  // namespace gpupc
