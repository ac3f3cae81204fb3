#pragma once
#include <utility>

namespace gpupc {

// Gives a flag a value for a scope.
template <bool value>
class HeldFlag {
 public:
  explicit HeldFlag(bool &flag) : flag_(flag), before_(std::exchange(flag, value)) {}
  ~HeldFlag() { flag_ = before_; }
  HeldFlag(const HeldFlag &) = delete;
  HeldFlag &operator=(const HeldFlag &) = delete;

 private:
  bool &flag_;
  bool before_;
};

using Raised = HeldFlag<true>;
using Lowered = HeldFlag<false>;

}  // namespace gpupc
