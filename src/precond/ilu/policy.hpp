#pragma once
#include "precond/chooser.hpp"
#include "precond/ilu/inspected_ilu.hpp"

namespace gpupc {

// The fastest incomplete factorization that is safe on the matrix. policy.cpp lists the candidates.
class AutomaticIlu final : public Chooser {
 public:
  explicit AutomaticIlu(Device device) : device_(std::move(device)) {}

  // For the next set-up.
  void set_parameters(const AutomaticIluParameters &parameters);
  std::optional<Failure> set_up(const Matrix &a) override;
  // For the probe's matrix.
  std::optional<Failure> set_up(const Probe &probe);
  void forget_choices() override;
  void describe(Report &report) const override;
  InspectedIlu &current() const { return *current_; }

 private:
  // The factors in one order. A search keeps both orders, so that it can go back without a set-up.
  struct Slot {
    std::optional<InspectedIlu> factors;
    bool is_current = false;  // for these values
  };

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
  double probe_error_ = 0;  // of the choice, for the view
};

}  // namespace gpupc
