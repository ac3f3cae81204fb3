#pragma once
#include <deque>
#include <optional>

#include "linalg/vector_kernels.hpp"

namespace gpupc {

// The postponed vector updates of one device. A Krylov step is a few passes over memory and a few waits for the host,
// and this saves some of each. In a step of CG, PETSc asks for:
//
//   x += a p    postponed
//   r -= a w    postponed
//   |r|         one pass updates r and sums its squares; x is updated while the host waits for that sum
//
// In BiCGStab the norm of r is followed by the dot product of r with a fixed vector. Once that has been seen, the pass
// for the norm computes the dot product too, and the call for it costs nothing.
//
// Invariants:
// - Every other launch or transfer on the device first launches all that is pending, so none sees an old value.
// - An update overtakes an older one only if neither reads or writes what the other writes.
// - An update leaves the queue only once it is launched, so a failed launch loses no value.
// - A predicted dot product is used only if the device has done nothing since the norm that it came with.
//
// The device's vectors own the queue together. It ends with the last of them, when nobody can read its results.
class UpdateQueue final : public PendingWork {
 public:
  static std::shared_ptr<UpdateQueue> of(const Device &device);
  // Null if the device has no vectors.
  static std::shared_ptr<UpdateQueue> existing(const Device &device);
  explicit UpdateQueue(const Device &device) : reduction_(device.with_own_account()) {}

  const Device &device() const { return reduction_.device(); }
  Reduction &reduction() { return reduction_; }

  void push(Update update);
  void launch_all() override;

  double squared_norm(const Scalars &x, int size);
  // The sum of x_i conj(y_i), if it came with the norm of x. Otherwise the caller computes it, and it will next time.
  std::optional<Complex> predicted_dot(const Scalars &x, const Scalars &y);
  // Call it between solves: a dot product rounds differently when it comes with a norm, and solves must repeat.
  void reset_prediction();

 private:
  struct LastNorm {
    Scalars of;
    std::optional<Complex> dot;  // with the predicted partner
  };
  struct DotOperands {
    Scalars x, y;
  };

  void launch_oldest();
  bool newest_may_overtake(const Scalars &partner) const;
  std::array<Complex, 2> measure_with_newest_update(const Scalars &partner);

  Reduction reduction_;
  std::deque<Update> pending_;
  bool launching_ = false;  // so that the queue's own launches do not drain it
  LastNorm last_norm_;      // empty once the device has done anything else
  DotOperands predicted_dot_;
};

}  // namespace gpupc
