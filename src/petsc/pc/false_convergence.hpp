// Unstable factors magnify a few components of the residual so much that a preconditioned norm sees no others. A solve
// then reports convergence although its true residual has hardly fallen, or has grown.
#pragma once
#include <cmath>

#include "petsc/compat.hpp"

namespace gpupc {

// Whether the solver has PETSc's own test of such a norm, and one of our PCs inside magnifies errors. Collective.
bool may_converge_falsely(KSP ksp);

// Lets one run of a KSP's method go on until the true residual bears its convergence out.
class TrueResidualCheck {
 public:
  explicit TrueResidualCheck(KSP ksp) : ksp_(ksp) {}

  // May overrule the reason that the convergence test has given. Collective.
  void review(PetscInt iteration, PetscReal norm, KSPConvergedReason &reason);

 private:
  KSP ksp_;
  double first_norm_ = 0, refused_norm_ = HUGE_VAL;
};

}  // namespace gpupc
