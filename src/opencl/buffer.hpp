#pragma once
#include <CL/opencl.hpp>
#include <memory>
#include <utility>

namespace gpupc {

// A running count of device bytes, which also counts towards its parent's.
struct Account {
  std::size_t bytes = 0;
  std::shared_ptr<Account> parent;
};

// A shared handle to device memory. An empty one reaches a kernel as a null pointer.
class Buffer {
 public:
  Buffer() = default;
  Buffer(cl::Buffer memory, std::size_t bytes, std::shared_ptr<Account> account)
      : held_(std::make_shared<Held>(std::move(memory), bytes, std::move(account))) {}

  // Refers to memory that another library owns.
  static Buffer borrowed(cl_mem memory) { return {cl::Buffer(memory, true), 0, nullptr}; }

  explicit operator bool() const { return held_ != nullptr; }
  bool operator==(const Buffer &other) const { return held_ == other.held_; }
  const cl::Buffer &memory() const { return held_->memory; }
  cl_mem handle() const { return held_ ? held_->memory() : nullptr; }
  std::size_t bytes() const { return held_ ? held_->bytes : 0; }

 private:
  struct Held {
    Held(cl::Buffer own_memory, std::size_t own_bytes, std::shared_ptr<Account> own_account)
        : memory(std::move(own_memory)), bytes(own_bytes), account(std::move(own_account)) {
      for (Account *each = account.get(); each; each = each->parent.get()) each->bytes += bytes;
    }
    ~Held() {
      for (Account *each = account.get(); each; each = each->parent.get()) each->bytes -= bytes;
    }
    Held(const Held &) = delete;
    Held &operator=(const Held &) = delete;

    cl::Buffer memory;
    std::size_t bytes;
    std::shared_ptr<Account> account;
  };
  std::shared_ptr<Held> held_;
};

}  // namespace gpupc
