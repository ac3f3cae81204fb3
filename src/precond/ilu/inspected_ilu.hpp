#pragma once
#include "precond/ilu/ilu.hpp"
#include "precond/ilu/pivot_health.hpp"
#include "precond/search.hpp"

namespace gpupc {

struct Inverses {
  IsaiSolve solve;
  std::int64_t entries = 0;
  double error = 0;           // of the approximate triangular solves, if it was measured
  bool exact_solves = false;  // in their place
};

// An Ilu whose pivots decide its precision, and whose triangular solves' error decides its inverses.
class InspectedIlu {
 public:
  explicit InspectedIlu(const Device &device) : ilu(device) {}

  Candidate set_up(const Probe &probe, const AutomaticIluParameters &parameters, const Recipe &recipe);
  void describe(const AutomaticIluParameters &parameters, Report &report) const;

  Ilu ilu;
  PivotHealth health;
  bool needs_shift = false;  // the pivots should be definite and are not: CG needs that, and else factors are unstable
  Inverses inverses;

 private:
  std::optional<Failure> prepare_solves(const AutomaticIluParameters &parameters);

  bool is_reference_ = false;
  std::optional<Failure> failure_;
  Precision storage_ = Precision::fp64;
};

}  // namespace gpupc
