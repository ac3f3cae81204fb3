#pragma once
#include <CL/opencl.hpp>
#include <memory>
#include <utility>

#include "device/spare_buffers.hpp"
#include "device/value_types.hpp"

namespace gpupc {

// A running count of device bytes, which also counts towards its parent's.
struct Account {
  std::size_t bytes = 0;
  std::shared_ptr<Account> parent;
  std::shared_ptr<SpareBuffers> spare;  // of the device
};

// A shared handle to device memory. An empty one reaches a kernel as a null pointer.
class Memory {
 public:
  Memory() = default;
  Memory(cl::Buffer buffer, std::size_t bytes, std::shared_ptr<Account> account)
      : held_(std::make_shared<Held>(std::move(buffer), bytes, std::move(account))), bytes_(bytes) {}

  // Refers to the first `bytes` of memory that another library owns.
  static Memory borrowed(cl_mem handle, std::size_t bytes) {
    constexpr bool retain = true;
    return {cl::Buffer(handle, retain), bytes, nullptr};
  }

  // Its first bytes, which keep all of it alive.
  Memory first(std::size_t count) const {
    Memory part = *this;
    part.bytes_ = count;
    return part;
  }

  explicit operator bool() const { return held_ != nullptr; }
  bool operator==(const Memory &other) const { return handle() == other.handle(); }
  bool operator!=(const Memory &other) const { return handle() != other.handle(); }
  bool is_borrowed() const { return held_ && !held_->account; }
  const cl::Buffer &buffer() const { return held_->buffer; }
  cl_mem handle() const { return held_ ? held_->buffer() : nullptr; }
  std::size_t bytes() const { return held_ ? bytes_ : 0; }

 private:
  struct Held {
    Held(cl::Buffer own_buffer, std::size_t own_bytes, std::shared_ptr<Account> own_account)
        : buffer(std::move(own_buffer)), bytes(own_bytes), account(std::move(own_account)) {
      for (Account *each = account.get(); each; each = each->parent.get()) each->bytes += bytes;
    }
    ~Held() {
      for (Account *each = account.get(); each; each = each->parent.get()) each->bytes -= bytes;
      if (account) account->spare->offer(std::move(buffer), bytes);
    }
    Held(const Held &) = delete;
    Held &operator=(const Held &) = delete;

    cl::Buffer buffer;
    std::size_t bytes;
    std::shared_ptr<Account> account;
  };
  std::shared_ptr<Held> held_;
  std::size_t bytes_ = 0;
};

// An array whose element type is known when the library is compiled.
template <class T>
class Buffer : public Memory {
 public:
  Buffer() = default;
  explicit Buffer(Memory memory) : Memory(std::move(memory)) {}

  std::size_t size() const { return bytes() / sizeof(T); }
};

// An array of real or complex scalars.
class Scalars : public Memory {
 public:
  Scalars() = default;
  Scalars(Memory memory, Field field) : Memory(std::move(memory)), field_(field) {}

  Field field() const { return field_; }

 private:
  Field field_ = Field::real;
};

}  // namespace gpupc
