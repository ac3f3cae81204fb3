#include "linalg/vector.hpp"

#include <algorithm>
#include <cmath>

#include "base/deferred_errors.hpp"
#include "base/phase.hpp"
#include "linalg/update_queue.hpp"

namespace gpupc {

Vector::Vector(const Device &device, Field field, int size, int right_hand_sides)
    : Vector(device, Scalars(Memory(), field), size, right_hand_sides) {
  attempt([&] { values_ = device.allocate_scalars(field, static_cast<std::size_t>(size) * right_hand_sides); });
}

Vector::Vector(const Device &device, Scalars values, int size, int right_hand_sides)
    : queue_(UpdateQueue::of(device)), values_(std::move(values)), size_(size), right_hand_sides_(right_hand_sides) {}

Vector Vector::flattened() const {
  Vector one = *this;
  one.size_ *= std::exchange(one.right_hand_sides_, 1);
  return one;
}

void Vector::upload(const void *from, int right_hand_side) const {
  const PhaseScope phase(Phase::vector_upload);
  attempt([&] { queue_->device().write(values_, from, bytes(), right_hand_side * bytes()); });
}

void Vector::download(void *to, int right_hand_side) const {
  const PhaseScope phase(Phase::vector_download);
  const bool done = values_ && attempt([&] { queue_->device().read(values_, to, bytes(), right_hand_side * bytes()); });
  if (!done) std::fill_n(static_cast<double *>(to), bytes() / sizeof(double), NAN);
}

Vector WorkVector::get(const Device &device, Field field, int size, int right_hand_sides) {
  const std::size_t scalars = static_cast<std::size_t>(size) * right_hand_sides;
  if (!memory_ || memory_.field() != field || memory_.bytes() < scalars * scalar_bytes(field)) {
    attempt([&] { device.reserve_blocks(memory_, {field}, scalars); });
  }
  return {device, Scalars(memory_, field), size, right_hand_sides};
}

Vector VectorPool::take() {
  if (spare_.empty()) return {device_, field_, size_};
  Vector vector = std::move(spare_.back());
  spare_.pop_back();
  return vector;
}

void VectorPool::give_back(Vector vector) {
  constexpr std::size_t most_spare = 2;  // a right-hand side and a solution
  if (vector && spare_.size() < most_spare) spare_.push_back(std::move(vector));
}

}  // namespace gpupc
