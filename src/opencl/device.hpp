#pragma once
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "opencl/buffer.hpp"
#include "opencl/kernel.hpp"

namespace gpupc {

struct DeviceTraits {
  std::string name;
  bool gpu = false;
  bool groups_progress = false;  // resident work-groups run side by side, so one may wait for another
  int compute_units = 1;
  int group_size = 1;  // a power of two
  std::size_t memory = 0;
  std::size_t largest_buffer = 0;
};

// A handle to one in-order queue and its compiled programs. Copies share all of that.
class Device {
 public:
  // Devices stay open, with their programs, until close_all. See select_device for the arguments.
  static Device open(const std::string &request, int place);
  // Works on a queue that another library owns.
  static Device on_queue(cl_command_queue queue);
  static void close_all();

  // A handle whose allocations are counted apart from the others'.
  Device with_own_account() const;
  std::size_t bytes_held() const { return account_->bytes; }
  std::size_t bytes_free() const;

  const DeviceTraits &traits() const;
  bool operator==(const Device &other) const { return shared_ == other.shared_; }
  cl_command_queue queue() const;

  Buffer allocate(std::size_t bytes) const;
  // Allocates unless `buffer` already has the size.
  void reserve(Buffer &buffer, std::size_t bytes) const;
  void write(const Buffer &to, const void *from, std::size_t bytes, std::size_t offset = 0) const;
  void read(const Buffer &from, void *to, std::size_t bytes, std::size_t offset = 0) const;
  // A small read. Kernels that `meanwhile` launches come after it, and run while the host waits and goes on.
  void read_first(const Buffer &from, void *to, std::size_t bytes, const std::function<void()> &meanwhile) const;
  void flush() const;

  template <class Array>
  Buffer upload(const Array &array) const {
    Buffer buffer = allocate(array.size() * sizeof(*array.data()));
    write(buffer, array.data(), array.size() * sizeof(*array.data()));
    return buffer;
  }
  template <class T>
  std::vector<T> download(const Buffer &from, std::size_t count) const {
    std::vector<T> array(count);
    read(from, array.data(), count * sizeof(T));
    return array;
  }

  // Builds the program on first use. `name` must be a literal.
  Kernel &kernel(Program program, const Variant &variant, std::string_view name) const;

 private:
  struct Shared;
  explicit Device(std::shared_ptr<Shared> shared);
  static std::vector<std::shared_ptr<Shared>> &open_devices();

  std::shared_ptr<Shared> shared_;
  std::shared_ptr<Account> account_;
};

// The largest power of two that is at most `value`, and at least 1.
inline int floor_power_of_two(std::size_t value) {
  int power = 1;
  while (2 * static_cast<std::size_t>(power) <= value) power *= 2;
  return power;
}

// The smallest power of two that is at least `value`, but at most the power of two `limit`.
inline int ceil_power_of_two(double value, int limit) {
  int power = 1;
  while (power < value && power < limit) power *= 2;
  return power;
}

}  // namespace gpupc
