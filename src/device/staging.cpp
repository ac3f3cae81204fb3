#include "device/staging.hpp"

#include <cstring>
#include <utility>

#include "base/threads.hpp"

namespace gpupc {
namespace {

void copy(char *to, const char *from, std::size_t bytes) {
  for_each_part(part_count(bytes, std::size_t{128} << 10), bytes,
                [&](int, std::size_t begin, std::size_t end) { std::memcpy(to + begin, from + begin, end - begin); });
}

// Large enough to hide the cost of a call, but in proportion to a small device.
std::size_t slot_size(const cl::Device &device) {
  constexpr std::size_t least = 64 << 10, most = 4 << 20;
  return std::clamp<std::size_t>(device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>() / 2048 / least * least, least, most);
}

}  // namespace

Staging::Staging(const cl::Context &context, cl::CommandQueue queue)
    : queue_(std::move(queue)),
      slot_bytes_(slot_size(queue_.getInfo<CL_QUEUE_DEVICE>())),
      pinned_(context, CL_MEM_ALLOC_HOST_PTR, slots * slot_bytes_),
      memory_(static_cast<char *>(
          queue_.enqueueMapBuffer(pinned_, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, slots * slot_bytes_))) {}

Staging::~Staging() {
  clEnqueueUnmapMemObject(queue_(), pinned_(), memory_, 0, nullptr, nullptr);
  clFinish(queue_());
}

char *Staging::idle_slot(std::size_t slot) {
  slot %= slots;
  const cl::Event last = std::exchange(transfer_[slot], cl::Event());
  if (last()) last.wait();
  return memory_ + slot * slot_bytes_;
}

void Staging::write(const cl::Buffer &to, std::size_t offset, const char *from, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes; done += slot_bytes_, ++next_) {
    const std::size_t size = std::min(slot_bytes_, bytes - done);
    char *slot = idle_slot(next_);
    copy(slot, from + done, size);
    queue_.enqueueWriteBuffer(to, CL_FALSE, offset + done, size, slot, nullptr, &transfer_[next_ % slots]);
    queue_.flush();
  }
}

void Staging::read(const cl::Buffer &from, std::size_t offset, char *to, std::size_t bytes,
                   const std::function<void()> &meanwhile) {
  // The queue runs in order, so a read cannot overtake a write that still uses its slot.
  if (bytes <= slot_bytes_ && !meanwhile) {
    queue_.enqueueReadBuffer(from, CL_TRUE, offset, bytes, memory_);
    copy(to, memory_, bytes);
    return;
  }
  const std::size_t pieces = (bytes + slot_bytes_ - 1) / slot_bytes_;
  const auto size = [&](std::size_t piece) { return std::min(slot_bytes_, bytes - piece * slot_bytes_); };
  for (std::size_t asked = 0, piece = 0; piece < pieces; ++piece) {
    for (; asked < std::min(pieces, piece + slots); ++asked) {
      char *slot = idle_slot(asked);
      queue_.enqueueReadBuffer(from, CL_FALSE, offset + asked * slot_bytes_, size(asked), slot, nullptr,
                               &transfer_[asked % slots]);
    }
    if (meanwhile && piece + 1 == pieces) meanwhile();
    queue_.flush();
    copy(to + piece * slot_bytes_, idle_slot(piece), size(piece));
  }
}

}  // namespace gpupc
