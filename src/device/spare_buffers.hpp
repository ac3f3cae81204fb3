#pragma once
#include <CL/opencl.hpp>
#include <list>
#include <optional>

namespace gpupc {

// Released buffers that wait for a taker of the same size. A GPU's driver takes as long to allocate or free a buffer as
// to fill it, and makes the host wait for the device each time.
class SpareBuffers {
 public:
  // Nothing is kept outside such a scope.
  class Scope {
   public:
    explicit Scope(SpareBuffers &spare) : spare_(spare) { ++spare_.scopes_; }
    ~Scope() {
      if (--spare_.scopes_ == 0) spare_.trim_to(0);
    }
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;

   private:
    SpareBuffers &spare_;
  };

  void offer(cl::Buffer buffer, std::size_t bytes) noexcept;
  std::optional<cl::Buffer> take(std::size_t bytes);
  bool empty() const { return spare_.empty(); }
  // Frees the oldest until at most so many bytes are left.
  void trim_to(std::size_t bytes) noexcept;

 private:
  struct Spare {
    cl::Buffer buffer;
    std::size_t bytes;
  };

  int scopes_ = 0;
  std::list<Spare> spare_;  // from the oldest
  std::size_t bytes_ = 0;
};

}  // namespace gpupc
