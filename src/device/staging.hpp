#pragma once
#include <CL/opencl.hpp>
#include <array>
#include <functional>

namespace gpupc {

// Copies between ordinary host memory and a discrete device through a ring of pinned slots. Several threads fill
// or drain some slots while the others are on the bus.
class Staging {
 public:
  Staging(const cl::Context &context, cl::CommandQueue queue);
  ~Staging();
  Staging(const Staging &) = delete;
  Staging &operator=(const Staging &) = delete;

  // Returns once `from` may be changed, which can be before the data has arrived.
  void write(const cl::Buffer &to, std::size_t offset, const char *from, std::size_t bytes);
  // `meanwhile` may launch kernels, but must not transfer.
  void read(const cl::Buffer &from, std::size_t offset, char *to, std::size_t bytes,
            const std::function<void()> &meanwhile = {});

 private:
  static constexpr std::size_t slots = 8;
  struct Upload;

  // Waits until the transfer that last used the slot has ended.
  char *idle_slot(std::size_t slot);
  // Returns false if no piece waits for a thread.
  bool fill_next_piece(Upload &upload) const;
  void send_chunks(Upload &upload);

  cl::CommandQueue queue_;
  std::size_t slot_bytes_;
  cl::Buffer pinned_;
  char *memory_;
  std::array<cl::Event, slots> transfer_;
  std::size_t next_ = 0;
};

}  // namespace gpupc
