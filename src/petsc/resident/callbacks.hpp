// Where a KSP calls the program's own code.
#pragma once
#include <functional>

#include "petsc/objects.hpp"

namespace gpupc {

// A flexible method keeps its ModifyPC callback where it cannot be found. So its setter is made to wrap the callback.
void watch_modify_pc(KSP ksp);
// Whether the method may have been given one without our seeing it.
bool may_hide_modify_pc(KSP ksp);

// From now on, each KSPSolve notes when it has called the last of the program's code before the PC's presolve. A matrix
// that a set-up reads after that needs no check. PETSc 3.18 sets up after it, and 3.26 before.
void watch_start_of_solves(KSP ksp);
// For the PC's presolve. If that start went unseen, it counts as being now.
void note_start_of_solve(KSP ksp);

// For a scope, shows a function each verdict of the KSP's convergence test, which it may change.
class ConvergenceObserver {
 public:
  using Observe = std::function<void(PetscInt iteration, PetscReal norm, KSPConvergedReason &reason)>;

  ConvergenceObserver(KSP ksp, Observe observe);
  ~ConvergenceObserver();
  ConvergenceObserver(const ConvergenceObserver &) = delete;
  ConvergenceObserver &operator=(const ConvergenceObserver &) = delete;

 private:
  KSP ksp_;
};

// These are false for PETSc's own monitors and tests.
bool has_monitor(KSP ksp);
bool has_users_monitor(KSP ksp);
bool has_users_convergence_test(KSP ksp);
bool has_users_modify_pc(KSP ksp);
// Any callback, also those before and after its method.
bool has_users_callback(KSP ksp);
// Whether a solve could be done again without the program's noticing.
bool runs_unobserved(KSP ksp);

}  // namespace gpupc
