#pragma once
#include <memory>
#include <vector>

#include "device/device.hpp"

namespace gpupc {

class UpdateQueue;

// How many right-hand sides share one pass over a matrix, if there are several.
constexpr int batch_right_hand_sides = 4;

// A shared handle to a vector on the device, or to several right-hand sides that follow each other in memory. After a
// deferred error, a new one has its length but no memory, and all downloads give NaN.
class Vector {
 public:
  Vector() = default;
  // Its values are not set.
  Vector(const Device &device, Field field, int size, int right_hand_sides = 1);
  // Uses the start of `values`.
  Vector(const Device &device, Scalars values, int size, int right_hand_sides = 1);

  explicit operator bool() const { return static_cast<bool>(values_); }
  int size() const { return size_; }
  int right_hand_sides() const { return right_hand_sides_; }
  Field field() const { return values_.field(); }
  // Of one right-hand side.
  std::size_t bytes() const { return size_ * scalar_bytes(field()); }
  const Scalars &values() const { return values_; }
  UpdateQueue &queue() const { return *queue_; }
  // All right-hand sides as one, on the same memory.
  Vector flattened() const;

  void upload(const void *from, int right_hand_side = 0) const;
  void download(void *to, int right_hand_side = 0) const;

 private:
  std::shared_ptr<UpdateQueue> queue_;
  Scalars values_;
  int size_ = 0;
  int right_hand_sides_ = 1;
};

// Memory for an operator's intermediate result. It is allocated on first use, and grows to the largest need.
class WorkVector {
 public:
  Vector get(const Device &device, Field field, int size, int right_hand_sides = 1);
  Vector like(const Device &device, const Vector &model) {
    return get(device, model.field(), model.size(), model.right_hand_sides());
  }

 private:
  Scalars memory_;
};

// Vectors of one length that come and go. A few are kept for the next taker, because allocating and freeing make the
// host wait for the device.
class VectorPool {
 public:
  VectorPool(Device device, Field field, int size) : device_(std::move(device)), field_(field), size_(size) {}

  const Device &device() const { return device_; }
  int size() const { return size_; }
  Vector take();
  void give_back(Vector vector);

 private:
  Device device_;
  Field field_;
  int size_;
  std::vector<Vector> spare_;
};

}  // namespace gpupc
