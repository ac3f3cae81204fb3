#pragma once
#include "precond/preconditioner.hpp"
#include "precond/rearrangement.hpp"

namespace gpupc {

// A preconditioner M of the matrix B = R A C Q, which has a large diagonal, as the preconditioner C Q M R of A.
class Rearranged final : public Preconditioner {
 public:
  Rearranged(Device device, Rearrangement rearrangement)
      : device_(std::move(device)), rearrangement_(std::move(rearrangement)) {}

  // Of M, for the next set-up.
  void configure(const Configure &configure_inner) { configure_inner(inner_, device_); }
  // For a matrix that stores all its entries.
  std::optional<Failure> set_up(const Matrix &a) override;
  void forget_choices() override { inner_->forget_choices(); }
  std::optional<Depth> renewed() const override { return inner_->renewed(); }
  bool would_search_further(const Usage &usage) const override { return inner_->would_search_further(usage); }
  bool magnifies_errors() const override { return inner_->magnifies_errors(); }

  void describe(Report &report) const override;
  Shape shape() const override { return inner_->shape(); }
  Cost cost() const override;
  Precision stored_precision() const override { return inner_->stored_precision(); }
  Preconditioner &inner() const { return *inner_; }
  const Rearrangement &rearrangement() const { return rearrangement_; }

 private:
  void do_apply(const Vector &x, const Vector &y, Transpose transpose) override;
  void do_apply_half(Half half, const Vector &x, const Vector &y) override;

  Device device_;
  Rearrangement rearrangement_;
  std::unique_ptr<Preconditioner> inner_;
  WorkVector input_, output_;
  Field field_ = Field::real;
};

}  // namespace gpupc
