#pragma once
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/cores.hpp"
#include "device/buffer.hpp"
#include "device/kernel.hpp"
#include "device/traits.hpp"

namespace gpupc {

// A handle to one in-order queue and its compiled programs. Copies share all of that.
class Device {
 public:
  // Devices stay open, with their programs, until close_all or until they are lost. See select_device for the
  // first two arguments. This process works there for so many of the node's ranks.
  static Device open(const std::string &request, NodePlace place = {}, int ranks_served = 1);
  // Begins that on a thread, unless some device is open already.
  static void prepare(const std::string &request, NodePlace place);
  // Works on a queue that another library owns.
  static Device on_queue(cl_command_queue queue);
  static void close_all();

  // A handle whose allocations are counted apart from the others'.
  Device with_own_account() const;
  // Likewise, but they count towards this handle's too.
  Device with_sub_account() const;
  std::size_t bytes_held() const { return account_->bytes; }
  // If no other process holds any. This is for refusing what cannot fit.
  std::size_t bytes_free() const;
  // For work that fits itself to the room: what is left of this rank's share of the device, and of what it held when
  // an allocation was refused.
  std::size_t bytes_to_spare() const;
  void forget_refusals() const;
  // Whether an error has ended the driver's context, with all that was in it. Waits for the device.
  bool is_lost() const;
  // While the result lives, this handle's buffers are cut from slabs, as long as the device has much room.
  Slabs::Scope cut_from_slabs(std::size_t slab_bytes) const;

  const DeviceTraits &traits() const;
  bool operator==(const Device &other) const { return shared_ == other.shared_; }
  // No two that a process has opened have the same.
  int serial() const;
  Queue &queue() const;

  template <class T>
  Buffer<T> allocate(std::size_t count) const {
    return Buffer<T>(allocate_bytes(count * sizeof(T)));
  }
  template <class T>
  Buffer<T> zeros(std::size_t count) const {
    Buffer<T> buffer = allocate<T>(count);
    clear(buffer);
    return buffer;
  }
  Scalars allocate_scalars(Field field, std::size_t count, Precision precision = Precision::fp64) const;
  // Makes `scalars` hold that many blocks of the configuration's kind, keeping its memory if that has the size.
  void reserve_blocks(Scalars &scalars, const KernelConfig &config, std::size_t blocks) const;

  void clear(const Memory &memory) const;
  void write(const Memory &to, const void *from, std::size_t bytes, std::size_t offset = 0) const;
  void read(const Memory &from, void *to, std::size_t bytes, std::size_t offset = 0) const;
  // A small read. Kernels that `meanwhile` launches come after it, and run while the host waits and goes on. It
  // must not transfer.
  void read_first(const Memory &from, void *to, std::size_t bytes, const std::function<void()> &meanwhile) const;

  template <class T>
  Buffer<T> upload(const T *from, std::size_t count) const {
    Buffer<T> buffer = allocate<T>(count);
    write(buffer, from, buffer.bytes());
    return buffer;
  }
  template <class Array>
  auto upload(const Array &array) const {
    return upload(array.data(), array.size());
  }
  template <class T>
  std::vector<T> download(const Memory &from) const {
    std::vector<T> array(from.bytes() / sizeof(T));
    read(from, array.data(), array.size() * sizeof(T));
    return array;
  }
  Memory duplicate(const Memory &from) const;

  // Builds kernels/FILE.cl on first use. `file` and `name` must be literals.
  Kernel &kernel(std::string_view file, const KernelConfig &config, std::string_view name) const;

 private:
  struct Shared;
  explicit Device(std::shared_ptr<Shared> shared);
  static std::vector<std::shared_ptr<Shared>> &open_devices();
  Memory allocate_bytes(std::size_t bytes) const;
  cl::Buffer new_buffer(std::size_t bytes) const;

  std::shared_ptr<Shared> shared_;
  std::shared_ptr<Account> account_;
};

}  // namespace gpupc
