// A rank that left an iteration for an error would leave the others waiting. So it goes on through all messages without
// doing its own work, and its results are NaN, which ends the iteration on all ranks. Only then is the error raised.
#pragma once
#include <exception>
#include <utility>

namespace gpupc {

// While this lives, attempt() keeps the first error, and skips all work after it.
class DeferredErrors {
 public:
  DeferredErrors() : enclosing_(std::exchange(in_force_, this)) {}
  ~DeferredErrors() { in_force_ = enclosing_; }
  DeferredErrors(const DeferredErrors &) = delete;
  DeferredErrors &operator=(const DeferredErrors &) = delete;

  static bool are_in_force() { return in_force_ != nullptr; }
  static bool one_is_pending() { return in_force_ && in_force_->first_; }
  void raise_first() const {
    if (first_) std::rethrow_exception(first_);
  }

  // While this lives, errors are thrown at once.
  class Suspension {
   public:
    Suspension() : suspended_(std::exchange(in_force_, nullptr)) {}
    ~Suspension() { in_force_ = suspended_; }
    Suspension(const Suspension &) = delete;
    Suspension &operator=(const Suspension &) = delete;

   private:
    DeferredErrors *suspended_;
  };

 private:
  template <class Work>
  friend bool attempt(const Work &work);

  static inline DeferredErrors *in_force_ = nullptr;
  DeferredErrors *enclosing_;
  std::exception_ptr first_;
};

// Runs `work`, which must not communicate. Returns whether it was done; if no errors are deferred, it throws instead.
template <class Work>
bool attempt(const Work &work) {
  DeferredErrors *deferred = DeferredErrors::in_force_;
  if (deferred && deferred->first_) return false;
  try {
    const DeferredErrors::Suspension all_or_nothing;
    work();
    return true;
  } catch (...) {
    if (!deferred) throw;
    deferred->first_ = std::current_exception();
    return false;
  }
}

// The result of `work`, or else the one given.
template <class Result, class Work>
Result attempt_or(Result result, const Work &work) {
  attempt([&] { result = work(); });
  return result;
}

}  // namespace gpupc
