#pragma once
#include "precond/ilu/ilu.hpp"
#include "precond/ilu/pivot_health.hpp"

namespace gpupc {

// One way to make gpuisai's factors. It is kept from one set of values to the next.
struct IluRecipe {
  enum class Order { as_given, natural };
  // The reference has exact solves in double precision, and shifts only as the parameters say. Without options it is
  // PCILU.
  enum class Role { contender, reference };

  Order order = Order::as_given;
  Role role = Role::contender;
  Shift shift = Shift::none;
  double relative_shift = 0;

  Ordering ordering(const AutomaticIluParameters &parameters) const {
    return order == Order::natural ? Ordering{Ordering::Kind::natural} : parameters.factorizer.ordering;
  }
  bool operator==(const IluRecipe &other) const {
    return std::tie(order, role, shift, relative_shift) ==
           std::tie(other.order, other.role, other.shift, other.relative_shift);
  }
};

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

  // The two steps of a set-up. Each returns whether it succeeded.
  bool factor(const Probe &probe, const AutomaticIluParameters &parameters, const IluRecipe &new_recipe);
  bool prepare_solves(const AutomaticIluParameters &parameters);

  // Whether the pivots should be definite and are not. CG needs that, and it is a sign of unstable factors.
  bool needs_shift(const AutomaticIluParameters &parameters) const;
  void describe(const AutomaticIluParameters &parameters, Report &report) const;

  Ilu ilu;
  IluRecipe recipe;
  std::optional<Failure> failure;
  PivotHealth health;
  Inverses inverses;

 private:
  Precision storage_ = Precision::fp64;
};

}  // namespace gpupc
