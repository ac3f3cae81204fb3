#pragma once
#include "precond/ilu/inspected_ilu.hpp"
#include "precond/search.hpp"

namespace gpupc {

// The fastest incomplete factorization that is safe on the matrix. policy.cpp lists the candidates.
class AutomaticIlu final : public FactoredPreconditioner {
 public:
  explicit AutomaticIlu(Device device) : device_(std::move(device)) {}

  // For the next set-up.
  void set_parameters(const AutomaticIluParameters &parameters);
  std::optional<Failure> set_up(const Matrix &a) override;
  // For the probe's matrix.
  std::optional<Failure> set_up(const Probe &probe);
  void forget_choices() override;
  std::optional<Depth> renewed() const override { return choice_.renewed(); }

  void describe(Report &report) const override;
  Shape shape() const override { return current_ ? current_->ilu.shape() : Shape(); }
  Cost cost() const override { return current_->ilu.cost(); }
  Precision stored_precision() const override { return current_->ilu.stored_precision(); }
  bool would_search_further(const Usage &usage) const override { return choice_.would_search_further(usage); }
  const IluParameters &chosen_parameters() const { return current_->ilu.parameters(); }
  const Factors &factors() const override { return current_->ilu.factors(); }
  std::optional<Triangles> inverses() override;

 private:
  // The factors in one order. A search keeps both orders, so that it can go back without a set-up.
  struct Slot {
    std::optional<InspectedIlu> factors;
    bool is_current = false;  // for these values
  };

  void do_apply(const Vector &x, const Vector &y, Transpose transpose) override;
  void do_apply_add(const Vector &base, double scale, const Vector &x, const Vector &y, Transpose transpose) override;
  void do_apply_half(Half half, const Vector &x, const Vector &y) override;

  Candidate build(const Probe &probe, const Recipe &recipe);
  Recipe shifted_as_needed(const Probe &probe, const Recipe &unshifted);
  std::optional<Recipe> with_best_shift(const Probe &probe, Recipe recipe);
  bool needs_no_comparison(const Probe &probe);
  std::optional<Failure> choose(const Probe &probe);
  bool builds_old_choice(const Probe &probe);

  Device device_;
  AutomaticIluParameters parameters_;
  Slot in_given_order_, in_natural_order_;
  InspectedIlu *current_ = nullptr;  // the last that was built
  Choice choice_;
  double probe_error_ = 0;  // of the choice, for the view
};

}  // namespace gpupc
