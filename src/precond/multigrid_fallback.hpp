#pragma once
#include "precond/chooser.hpp"

namespace gpupc {

struct FallbackParameters {
  Configure one_level, multigrid;
  Usage usage;
};

// A one-level preconditioner, with multigrid in its place where a solve would otherwise end with a large error. The one
// level is always set up, as its factors and halves can be asked for.
class MultigridFallback final : public Chooser {
 public:
  using Chooser::Chooser;

  // For the next set-up.
  void set_parameters(const FallbackParameters &parameters) { parameters_ = parameters; }
  std::optional<Failure> set_up(const Matrix &a) override;
  void forget_choices() override;
  bool would_search_further(const Usage &usage) const override;
  void describe(Report &report) const override;
  Preconditioner *chosen() const override { return (multigrid_ ? multigrid_ : one_level_).get(); }
  Preconditioner &one_level() const { return *one_level_; }

 private:
  bool calls_for_trial(const Usage &usage) const;
  Candidate build(const Matrix &a, const Recipe &recipe);
  void do_apply_half(Half half, const Vector &x, const Vector &y) override { one_level_->apply_half(half, x, y); }

  FallbackParameters parameters_;
  std::unique_ptr<Preconditioner> one_level_, multigrid_;
  double weakness_ = 0, harmless_weakness_ = 1;  // the first is infinite if it was not measured
};

}  // namespace gpupc
