#include "device/staging.hpp"

#include <atomic>
#include <cstring>
#include <thread>
#include <utility>

#include "base/powers_of_two.hpp"
#include "base/threads.hpp"
#include "device/pinned.hpp"

namespace gpupc {
namespace {

// What a thread copies at a time.
constexpr std::size_t piece_bytes = 128 << 10;

void copy(char *to, const char *from, std::size_t bytes) {
  for_each_part(part_count(bytes, piece_bytes), bytes,
                [&](int, std::size_t begin, std::size_t end) { std::memcpy(to + begin, from + begin, end - begin); });
}

// Large enough to hide the cost of a call, but in proportion to a small device.
std::size_t slot_size(const cl::Device &device) {
  constexpr std::size_t least = 4 << 10, most = 4 << 20;
  return floor_power_of_two(std::clamp<std::size_t>(device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>() / 4096, least, most));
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

// The array is cut into chunks, one for a slot, and those into pieces. No thread waits for another's piece: with a
// barrier after each chunk, an upload takes twice as long.
struct Staging::Upload {
  const cl::Buffer &to;
  std::size_t offset;
  const char *from;
  std::size_t bytes;
  std::size_t first_slot;
  std::atomic<std::size_t> open{0};     // the bytes whose slots are idle
  std::atomic<std::size_t> claimed{0};  // those that a thread has taken
  std::array<std::atomic<std::size_t>, slots> filled{};
  std::size_t sent = 0;
};

bool Staging::fill_next_piece(Upload &upload) const {
  const std::size_t piece = std::min(piece_bytes, slot_bytes_);
  std::size_t at = upload.claimed;
  do {
    if (at >= upload.open) return false;
  } while (!upload.claimed.compare_exchange_weak(at, at + piece));
  const std::size_t slot = (upload.first_slot + at / slot_bytes_) % slots, size = std::min(piece, upload.bytes - at);
  copy_for_device(memory_ + slot * slot_bytes_ + at % slot_bytes_, upload.from + at, size);
  upload.filled[slot] += size;
  return true;
}

// Half of the slots are being filled, while the others are on the bus.
void Staging::send_chunks(Upload &upload) {
  for (; upload.sent < upload.bytes; upload.sent += slot_bytes_, ++next_) {
    while (upload.open < std::min(upload.bytes, upload.sent + slots / 2 * slot_bytes_)) {
      idle_slot(upload.first_slot + upload.open / slot_bytes_);
      upload.open = std::min(upload.bytes, upload.open + slot_bytes_);
    }
    const std::size_t slot = next_ % slots, size = std::min(slot_bytes_, upload.bytes - upload.sent);
    while (upload.filled[slot] < size) {
      if (!fill_next_piece(upload)) std::this_thread::yield();
    }
    upload.filled[slot] = 0;
    queue_.enqueueWriteBuffer(upload.to, CL_FALSE, upload.offset + upload.sent, size, memory_ + slot * slot_bytes_,
                              nullptr, &transfer_[slot]);
    queue_.flush();
  }
}

// Only the caller's thread talks to the driver. It gets a part of the loop, since no helper can finish one without it.
void Staging::write(const cl::Buffer &to, std::size_t offset, const char *from, std::size_t bytes) {
  Upload upload{to, offset, from, bytes, next_};
  if (bytes <= 2 * piece_bytes) return send_chunks(upload);
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<bool> has_failed{false};
  host_pool().run(host_threads().count, [&](int) {
    if (std::this_thread::get_id() != caller) {
      while (upload.claimed < bytes && !has_failed) {
        if (!fill_next_piece(upload)) std::this_thread::yield();
      }
    } else if (!has_failed) {
      try {
        send_chunks(upload);
      } catch (...) {
        has_failed = true;
        throw;
      }
    }
  });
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
