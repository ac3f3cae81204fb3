#include "linalg/update_queue.hpp"

#include <algorithm>

#include "base/held_flag.hpp"

namespace gpupc {
namespace {

// One to fuse with a norm, and one to run while the host waits for it.
constexpr std::size_t most_pending = 2;

bool touches_borrowed_memory(const Update &update) {
  const auto is_borrowed = [](const ScaledArray &term) { return term.values.is_borrowed(); };
  return update.target.is_borrowed() || std::any_of(update.terms.begin(), update.terms.end(), is_borrowed);
}

}  // namespace

std::shared_ptr<UpdateQueue> UpdateQueue::existing(const Device &device) {
  return std::static_pointer_cast<UpdateQueue>(device.queue().pending.lock());
}

std::shared_ptr<UpdateQueue> UpdateQueue::of(const Device &device) {
  if (auto known = existing(device)) return known;
  auto made = std::make_shared<UpdateQueue>(device);
  device.queue().pending = made;
  return made;
}

void UpdateQueue::launch_oldest() {
  const Raised own_launch(launching_);
  vector_kernels::combine(device(), pending_.front());
  pending_.pop_front();
}

void UpdateQueue::push(Update update) {
  last_norm_ = {};
  if (pending_.size() == most_pending) launch_oldest();
  pending_.push_back(std::move(update));
  // The other library's own kernels would not drain this queue.
  if (touches_borrowed_memory(pending_.back())) launch_all();
}

void UpdateQueue::launch_all() {
  if (launching_) return;
  last_norm_ = {};
  while (!pending_.empty()) launch_oldest();
}

// The newest update's pass also reads `partner`.
bool UpdateQueue::newest_may_overtake(const Scalars &partner) const {
  const Update &older = pending_.front(), &newest = pending_.back();
  const bool needs_older = newest.reads(older.target) || partner == older.target;
  const bool disturbs_older = older.reads(newest.target) || older.target == newest.target;
  return !needs_older && !disturbs_older;
}

std::array<Complex, 2> UpdateQueue::measure_with_newest_update(const Scalars &partner) {
  if (pending_.size() == most_pending && !newest_may_overtake(partner)) launch_oldest();
  const Raised own_launches(launching_);
  vector_kernels::combine_and_measure(reduction_, pending_.back(), partner);
  pending_.pop_back();
  reduction_.fetch([&] {
    if (!pending_.empty()) launch_oldest();
  });
  return reduction_.sums();
}

double UpdateQueue::squared_norm(const Scalars &x, int size) {
  last_norm_ = {};
  const Scalars partner = predicted_dot_.x == x ? predicted_dot_.y : Scalars();
  std::array<Complex, 2> dot_and_norm;
  if (!pending_.empty() && pending_.back().target == x && pending_.back().size == size) {
    dot_and_norm = measure_with_newest_update(partner);
  } else {
    // This kernel takes the norm of its second vector.
    vector_kernels::dot_and_norm(reduction_, size, partner ? partner : x, x, Conjugate::yes);
    reduction_.fetch();
    dot_and_norm = reduction_.sums();
    dot_and_norm[0] = std::conj(dot_and_norm[0]);
  }
  last_norm_.of = x;
  if (partner) last_norm_.dot = dot_and_norm[0];
  return dot_and_norm[1].real();
}

std::optional<Complex> UpdateQueue::predicted_dot(const Scalars &x, const Scalars &y) {
  // Another library may have changed borrowed memory unseen.
  if (last_norm_.of != x || x == y || x.is_borrowed() || y.is_borrowed()) return std::nullopt;
  if (last_norm_.dot && predicted_dot_.y == y) return last_norm_.dot;
  predicted_dot_ = {x, y};
  last_norm_ = {};
  return std::nullopt;
}

void UpdateQueue::reset_prediction() {
  predicted_dot_ = {};
  last_norm_ = {};
}

}  // namespace gpupc
