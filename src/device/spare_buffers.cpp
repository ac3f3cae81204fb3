#include "device/spare_buffers.hpp"

#include <algorithm>

namespace gpupc {

void SpareBuffers::offer(cl::Buffer buffer, std::size_t bytes) noexcept {
  if (scopes_ == 0) return;
  try {
    spare_.push_back({std::move(buffer), bytes});
    bytes_ += bytes;
  } catch (const std::bad_alloc &) {
    return;  // it is freed instead
  }
}

std::optional<cl::Buffer> SpareBuffers::take(std::size_t bytes) {
  const auto found = std::find_if(spare_.begin(), spare_.end(), [&](const Spare &one) { return one.bytes == bytes; });
  if (found == spare_.end()) return std::nullopt;
  cl::Buffer buffer = std::move(found->buffer);
  spare_.erase(found);
  bytes_ -= bytes;
  return buffer;
}

void SpareBuffers::trim_to(std::size_t bytes) noexcept {
  while (!spare_.empty() && (bytes_ > bytes || bytes == 0)) {
    bytes_ -= spare_.front().bytes;
    spare_.pop_front();
  }
}

}  // namespace gpupc
