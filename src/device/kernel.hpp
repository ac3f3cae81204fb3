#pragma once
#include <CL/opencl.hpp>
#include <array>
#include <string>
#include <tuple>
#include <type_traits>

#include "device/buffer.hpp"

namespace gpupc {

// Work that was put off, and that must reach the device before anything else does.
class PendingWork {
 public:
  PendingWork() = default;
  PendingWork(const PendingWork &) = delete;
  PendingWork &operator=(const PendingWork &) = delete;
  virtual ~PendingWork() = default;

  virtual void launch_all() = 0;
};

// A device's in-order queue.
struct Queue {
  cl::CommandQueue commands;
  std::weak_ptr<PendingWork> pending;

  // Every launch and every transfer starts with this.
  void launch_pending() const {
    if (const auto work = pending.lock()) work->launch_all();
  }
};

struct Grid {
  std::size_t groups;
  std::size_t group_size;
};

// Each kernel is launched by one host function with named, typed parameters, in the file of src/ that has the name of
// the kernel's own. No other code names it.
class Kernel {
 public:
  // `queue` must outlive it.
  Kernel(const Queue &queue, cl::Kernel kernel, std::size_t group_size, std::size_t local_bytes);

  // The largest work-group that it may run with: a power of two.
  std::size_t group_size() const { return group_size_; }
  // The local memory that each work-group takes.
  std::size_t local_bytes() const { return local_bytes_; }
  // At least so many work-items.
  Grid cover(std::size_t items) const { return {(items + group_size_ - 1) / group_size_, group_size_}; }

  // The one place that launches. Arguments are memory, plain values, bools (as int), and tuples or arrays of these.
  template <class... Arguments>
  void launch(Grid grid, const Arguments &...arguments) {
    queue_->launch_pending();  // before binding, as it may launch this same kernel
    bound_ = 0;
    (bind(arguments), ...);
    enqueue(grid);
  }

 private:
  template <class Value>
  void bind(const Value &value) {
    if constexpr (std::is_base_of_v<Memory, Value>) {
      cl_mem handle = value.handle();
      bind_bytes(&handle, sizeof(cl_mem));
    } else if constexpr (std::is_same_v<Value, bool>) {
      bind(cl_int{value});
    } else {
      static_assert(std::is_trivially_copyable_v<Value> && !std::is_pointer_v<Value> && !std::is_enum_v<Value>);
      bind_bytes(&value, sizeof value);
    }
  }
  template <class... Parts>
  void bind(const std::tuple<Parts...> &parts) {
    std::apply([&](const auto &...part) { (this->bind(part), ...); }, parts);
  }
  template <class Part, std::size_t count>
  void bind(const std::array<Part, count> &parts) {
    for (const Part &part : parts) bind(part);
  }
  void bind_bytes(const void *value, std::size_t bytes);
  void enqueue(Grid grid);

  const Queue *queue_;
  cl::Kernel kernel_;
  std::size_t group_size_;
  std::size_t local_bytes_;
  cl_uint parameters_;
  cl_uint bound_ = 0;
};

}  // namespace gpupc
