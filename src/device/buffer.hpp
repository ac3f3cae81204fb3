#pragma once
#include <CL/opencl.hpp>
#include <memory>
#include <utility>

#include "device/slabs.hpp"
#include "device/value_types.hpp"

namespace gpupc {

// A running count of device bytes, which also counts towards its parent's.
struct Account {
  std::size_t bytes = 0;
  std::shared_ptr<Account> parent;
  std::shared_ptr<Slabs> slabs = std::make_shared<Slabs>();
};

// A shared handle to device memory. An empty one reaches a kernel as a null pointer.
class Memory {
 public:
  Memory() = default;
  // `provide` gives the allocation its buffer.
  Memory(std::size_t bytes, const std::function<void(Allocation &)> &provide, std::shared_ptr<Account> account)
      : held_(std::make_shared<Held>(bytes, provide, std::move(account))), bytes_(bytes) {}

  // Refers to the first `bytes` of memory that another library owns.
  static Memory borrowed(cl_mem handle, std::size_t bytes) {
    constexpr bool retain = true;
    return {bytes, [&](Allocation &allocation) { allocation.buffer = cl::Buffer(handle, retain); }, nullptr};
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
  // These change when a set-up ends; see Slabs.
  const cl::Buffer &buffer() const { return held_->buffer; }
  cl_mem handle() const { return held_ ? held_->buffer() : nullptr; }
  std::size_t bytes() const { return held_ ? bytes_ : 0; }

 private:
  struct Held : Allocation {
    Held(std::size_t own_bytes, const std::function<void(Allocation &)> &provide, std::shared_ptr<Account> own_account)
        : Allocation(own_bytes), account(std::move(own_account)) {
      provide(*this);
      for (Account *each = account.get(); each; each = each->parent.get()) each->bytes += bytes;
    }
    ~Held() {
      for (Account *each = account.get(); each; each = each->parent.get()) each->bytes -= bytes;
    }
    Held(const Held &) = delete;
    Held &operator=(const Held &) = delete;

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
