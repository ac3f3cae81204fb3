#include "device/pinned.hpp"

#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "device/driver_error.hpp"

namespace gpupc {

PinnedMemory::PinnedMemory(Device device, char *memory, std::size_t bytes) : device_(std::move(device)) {
  if (!device_.traits().gpu) return;
  const cl::CommandQueue &queue = device_.queue().commands;
  has_room_for([&] {
    wrapped_ = cl::Buffer(queue.getInfo<CL_QUEUE_CONTEXT>(), CL_MEM_USE_HOST_PTR, bytes, memory);
    mapped_ = queue.enqueueMapBuffer(wrapped_, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0, bytes);
  });
}

PinnedMemory::~PinnedMemory() {
  cl_command_queue queue = device_.queue().commands();
  if (mapped_) clEnqueueUnmapMemObject(queue, wrapped_(), mapped_, 0, nullptr, nullptr);
  clFinish(queue);
}

cl::Event PinnedMemory::start_write(const Memory &to, std::size_t offset, const char *from, std::size_t bytes) const {
  cl::Event done;
  device_.queue().launch_pending();
  device_.queue().commands.enqueueWriteBuffer(to.buffer(), CL_FALSE, offset, bytes, from, nullptr, &done);
  device_.queue().commands.flush();
  return done;
}

cl::Event PinnedMemory::start_read(const Memory &from, std::size_t offset, char *to, std::size_t bytes) const {
  cl::Event done;
  device_.queue().launch_pending();
  device_.queue().commands.enqueueReadBuffer(from.buffer(), CL_FALSE, offset, bytes, to, nullptr, &done);
  device_.queue().commands.flush();
  return done;
}

void copy_for_device(char *to, const char *from, std::size_t bytes) {
  std::size_t done = 0;
#ifdef __SSE2__
  constexpr std::size_t line = 64, prefetched = 8192;
  done = std::min(bytes, -reinterpret_cast<std::uintptr_t>(to) % line);
  std::memcpy(to, from, done);
  for (; done + line <= bytes; done += line) {
    _mm_prefetch(reinterpret_cast<const char *>(reinterpret_cast<std::uintptr_t>(from + done) + prefetched),
                 _MM_HINT_T1);
    for (std::size_t at = done; at < done + line; at += sizeof(__m128i)) {
      _mm_stream_si128(reinterpret_cast<__m128i *>(to + at),
                       _mm_loadu_si128(reinterpret_cast<const __m128i *>(from + at)));
    }
  }
  _mm_sfence();
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

}  // namespace gpupc
