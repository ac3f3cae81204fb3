// What a resident solve needs from inside a KSP.
#pragma once
#include <functional>

#include "linalg/matrix.hpp"
#include "petsc/resident/scope.hpp"

namespace gpupc {

using SolveFunction = PetscErrorCode (*)(KSP);

// Why the KSP's method cannot run on the device, whatever its operator, PC and vectors are.
std::optional<std::string> why_method_is_not_resident(KSP ksp);
bool is_preonly(KSP ksp);
// Of the solve that is under way.
Transpose transpose_of(KSP ksp);
// The entry of its table.
SolveFunction &solve_function(KSP ksp);
// PETSc 3.18 would take the last solve's failed PC for this one's.
void forget_failed_pc(KSP ksp);
// Runs `body` in place of the KSP's method, as `guarded` does. It takes off the locks that an error leaves on vectors.
PetscErrorCode guarded_solve(KSP ksp, const std::function<void()> &body);

// One run of a KSP's method. It lets the scope take the vectors that the method works in, which the KSP may hide, but
// none that a callback of the caller's uses.
class KrylovRun {
 public:
  // Flexible methods keep a ModifyPC callback where it cannot be wrapped. So all from the monitors, or from the update
  // of the solution, to the next application of the PC counts as the caller's code.
  enum class ModifyPc { never, after_monitors, after_update };

  KrylovRun(KSP ksp, ResidentScope &scope);
  ~KrylovRun();
  KrylovRun(const KrylovRun &) = delete;
  KrylovRun &operator=(const KrylovRun &) = delete;

  // The innermost run must hear of each product, each VecAXPY, and each application of a PC.
  // True if `x` is a first guess that is known to be zero.
  static bool note_product(Vec x, Vec y);
  static void note_update(Vec y);
  static void note_application(PC pc, Vec x);

 private:
  static PetscErrorCode monitor(KSP ksp, PetscInt iteration, PetscReal norm, void *context);
  static PetscErrorCode test_convergence(KSP ksp, PetscInt iteration, PetscReal norm, KSPConvergedReason *reason,
                                         void *context);
  static KrylovRun &of(KSP ksp);
  void enter_method();
  void leave_method();
  bool stop_feigning();
  bool is_methods_own(Vec vector) const;

  KSP ksp_;
  ResidentScope &scope_;
  Fence restores_scope_;
  KrylovRun *enclosing_;
  ModifyPc modify_pc_;
  bool feigns_guess_ = false;
  bool in_method_ = false;
  std::optional<PetscObjectId> first_product_;  // of the vector that got it

  // The caller's callbacks, while ours stand in for them.
  decltype(&monitor) first_monitor_ = nullptr;
  PetscInt monitors_ = 0;
  decltype(&test_convergence) convergence_test_ = nullptr;
};

}  // namespace gpupc
