#pragma once
#include "precond/search.hpp"

namespace gpupc {

// A preconditioner that acts as the one it has chosen for the matrix, and keeps that choice for new values.
class Chooser : public Preconditioner {
 public:
  explicit Chooser(Device device) : device_(std::move(device)) {}

  // Null before the first set-up.
  virtual Preconditioner *chosen() const = 0;
  void forget_choices() override {
    choice_.made_for = {};
    if (chosen()) chosen()->forget_choices();
  }
  std::optional<Depth> renewed() const final {
    return choice_.set_ups_since == 0 || chosen()->renewed() == Depth::all ? Depth::all : Depth::transfers;
  }
  bool would_search_further(const Usage &usage) const override {
    return choice_.would_search_further(usage) || (chosen() && chosen()->would_search_further(usage));
  }
  bool magnifies_errors() const override { return chosen() && chosen()->magnifies_errors(); }
  Shape shape() const final { return chosen() ? chosen()->shape() : Shape(); }
  Cost cost() const final { return chosen()->cost(); }
  Precision stored_precision() const final { return chosen()->stored_precision(); }

 protected:
  Device device_;
  Choice choice_;

 private:
  void do_apply(const Vector &x, const Vector &y, Transpose transpose) final { chosen()->apply(x, y, transpose); }
  void do_apply_add(const Vector &base, double scale, const Vector &x, const Vector &y, Transpose transpose) final {
    chosen()->apply_add(base, scale, x, y, transpose);
  }
  void do_apply_half(Half half, const Vector &x, const Vector &y) override { chosen()->apply_half(half, x, y); }
};

}  // namespace gpupc
