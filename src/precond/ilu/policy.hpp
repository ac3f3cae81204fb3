#pragma once
#include "precond/chooser.hpp"
#include "precond/ilu/inspected_ilu.hpp"

namespace gpupc {

// The fastest incomplete factorization that is safe on the matrix. policy.cpp lists the candidates.
class AutomaticIlu final : public Chooser {
 public:
  using Chooser::Chooser;

  // For the next set-up.
  void set_parameters(const AutomaticIluParameters &parameters);
  std::optional<Failure> set_up(const Matrix &a) override;
  // For the probe's matrix.
  std::optional<Failure> set_up(const Probe &probe);
  void describe(Report &report) const override;
  bool magnifies_errors() const override { return probe_error_ > 1; }
  InspectedIlu *current() const { return (is_natural(choice_.recipe) ? in_natural_order_ : in_given_order_).get(); }
  Preconditioner *chosen() const override { return current() ? &current()->ilu : nullptr; }

 private:
  static bool is_natural(const Recipe &recipe) { return recipe.has(Recipe::natural_order); }
  InspectedIlu &factors_for(const Recipe &recipe);
  Recipe shifted_as_needed(Search &search, const Probe &probe, const Recipe &unshifted);
  bool needs_no_comparison(const Probe &probe, const Recipe &fastest);
  std::optional<Failure> choose(Search &search, const Probe &probe);

  AutomaticIluParameters parameters_;
  std::unique_ptr<InspectedIlu> in_given_order_, in_natural_order_;  // a search can go back without a set-up
  double probe_error_ = 0;
};

}  // namespace gpupc
