// Checksums of 64 bits, which tell the contents of arrays apart at the speed of reading them.
#pragma once
#include <optional>

#include "device/device.hpp"
#include "linalg/host_pattern.hpp"

namespace gpupc {

using Checksums = std::vector<std::uint64_t>;

// Computes one for each of some arrays, on the host's threads. The arrays must stay as they are while this lives.
class HostChecksums {
 public:
  // `bytes` is a multiple of 8.
  void add_values(const void *values, std::size_t bytes);
  // The checksum of numbers under 2^31 does not depend on their width.
  void add_indices(const std::int32_t *indices, std::size_t count);
  void add_indices(const std::int64_t *indices, std::size_t count);

  // Its row offsets, and then its columns.
  void add_pattern(PatternView pattern);

  // Lets the other threads begin, and returns at once.
  void start();
  // In the order of adding. Call it once.
  Checksums finish();

 private:
  struct Piece {
    std::size_t array;
    std::function<std::uint64_t()> compute;
    std::uint64_t checksum = 0;
  };

  template <class Half>
  void add(const Half *halves, std::size_t count);

  Checksums checksums_;
  std::vector<Piece> pieces_;
  std::optional<ThreadPool::Background> work_;
};

// Of its row offsets, and of its columns.
Checksums checksums_of(PatternView pattern);

// What HostChecksums::add_values would give for a copy. Waits for the device.
std::uint64_t checksum_of(const Device &device, const Memory &values);

}  // namespace gpupc
