#pragma once
#include "precond/search.hpp"

namespace gpupc {

// A preconditioner that acts as the one it has chosen for the matrix, and keeps that choice for new values.
class Chooser : public Preconditioner {
 public:
  void forget_choices() override {
    choice_.made_for = {};
    if (chosen_) chosen_->forget_choices();
  }
  std::optional<Depth> renewed() const override {
    return std::max(choice_.renewed(), chosen_->renewed().value_or(Depth::smoother));
  }
  bool would_search_further(const Usage &usage) const override {
    return choice_.would_search_further(usage) || (chosen_ && chosen_->would_search_further(usage));
  }
  Shape shape() const final { return chosen_ ? chosen_->shape() : Shape(); }
  Cost cost() const final { return chosen_->cost(); }
  Precision stored_precision() const final { return chosen_->stored_precision(); }
  Preconditioner &chosen() const { return *chosen_; }

 protected:
  Choice choice_;
  Preconditioner *chosen_ = nullptr;

 private:
  void do_apply(const Vector &x, const Vector &y, Transpose transpose) final { chosen_->apply(x, y, transpose); }
  void do_apply_add(const Vector &base, double scale, const Vector &x, const Vector &y, Transpose transpose) final {
    chosen_->apply_add(base, scale, x, y, transpose);
  }
  void do_apply_half(Half half, const Vector &x, const Vector &y) override { chosen_->apply_half(half, x, y); }
};

}  // namespace gpupc
