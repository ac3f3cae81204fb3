#pragma once
#include "precond/ilu/ilu.hpp"
#include "precond/ilu/pivot_health.hpp"

namespace gpupc {

// The fastest incomplete factorization that is safe on the matrix. policy.cpp says how that is found.
class AutomaticIlu final : public FactoredPreconditioner {
 public:
  explicit AutomaticIlu(Device device);
  ~AutomaticIlu() override;

  // For the next set-up.
  void set_parameters(const AutomaticIluParameters &parameters);
  std::optional<Failure> set_up(const Matrix &a) override;
  // For the probe's matrix.
  std::optional<Failure> set_up(const Probe &probe);

  void describe(Report &report) const override;
  Shape shape() const override;
  Cost cost() const override;
  Precision stored_precision() const override;
  const IluParameters &chosen_parameters() const;
  const Factors &factors() const override;
  std::optional<Triangles> inverses() override;

 private:
  class Candidate;
  class Contest;
  // The cheap measures by which new values are compared with those that the choice was made for.
  struct Signs {
    double growth = 0;
    double lopsidedness = 0;
    double one_step_error = 0;
    bool needed_shift = false;  // but none was found
  };

  void do_apply(const Vector &x, const Vector &y, Transpose transpose) override;
  void do_apply_add(const Vector &base, double scale, const Vector &x, const Vector &y, Transpose transpose) override;
  void do_apply_half(Half half, const Vector &x, const Vector &y) override;
  bool choice_still_holds(const Probe &probe);

  Device device_;
  AutomaticIluParameters parameters_;
  std::unique_ptr<Candidate> chosen_;
  Report reasons_;

  // What the choice was made for. The pattern is null if the next set-up must choose anew.
  SharedPattern chosen_for_;
  Signs when_chosen_;
  int set_ups_since_choice_ = 0;
};

}  // namespace gpupc
