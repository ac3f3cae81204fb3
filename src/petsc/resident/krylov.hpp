// What a resident solve needs from inside a KSP.
#pragma once
#include <array>
#include <functional>

#include "linalg/matrix.hpp"
#include "petsc/resident/scope.hpp"
#include "petsc/resident/users_code.hpp"

namespace gpupc {

using SolveFunction = PetscErrorCode (*)(KSP);

// The methods that reach vectors only through PETSc's operations, and need no conjugated product. Others keep raw
// arrays (fbcgsr, ibcgs, pipecg2) or would copy in every iteration, and pipelcg magnifies any change in rounding.
inline constexpr std::array resident_methods{
    KSPCG,      KSPGROPPCG, KSPPIPECG,     KSPPIPECGRR,  KSPPIPEPRCG,   KSPFCG,    KSPPIPEFCG,  KSPCR,
    KSPPIPECR,  KSPMINRES,  KSPSYMMLQ,     KSPBCGS,      KSPFBCGS,      KSPBCGSL,  KSPPIPEBCGS, KSPCGS,
    KSPQMRCGS,  KSPTFQMR,   KSPTCQMR,      KSPGMRES,     KSPFGMRES,     KSPLGMRES, KSPPGMRES,   KSPGCR,
    KSPPIPEGCR, KSPLCD,     KSPPIPEFGMRES, KSPCHEBYSHEV, KSPRICHARDSON, KSPSTCG,   KSPNASH,     KSPGLTR};

// Why the KSP's method cannot run on the device, whatever its operator, PC and vectors are.
std::optional<std::string> why_method_is_not_resident(KSP ksp);
bool is_preonly(KSP ksp);
// Of the solve that is under way.
Transpose transpose_of(KSP ksp);
// The entries of its table.
SolveFunction &solve_function(KSP ksp);
SolveFunction &set_up_function(KSP ksp);
// Runs the method's set-up, so that the vectors that it makes are work vectors, where they can be.
void set_up_with_work_vectors(KSP ksp, SolveFunction set_up);
// PETSc 3.18 would take the last solve's failed PC for this one's.
void forget_failed_pc(KSP ksp);
void note_failed_pc(KSP ksp);
// Runs `body` in place of the KSP's method, as `guarded` does. It takes off the locks that an error leaves on vectors.
PetscErrorCode guarded_solve(KSP ksp, const std::function<void()> &body);

// What a KSP's method finds when it starts.
class MethodStart {
 public:
  explicit MethodStart(KSP ksp);
  // Lets the method run again. A first guess that is not zero is what x then holds.
  void restore() const;

 private:
  KSP ksp_;
  KSPConvergedReason reason_;
  PetscBool guess_zero_;
  std::size_t residuals_, errors_;  // in its histories
};

// For a scope, a method that fails leaves its reason and raises no error.
class FailureTolerated {
 public:
  explicit FailureTolerated(KSP ksp);
  ~FailureTolerated();
  FailureTolerated(const FailureTolerated &) = delete;
  FailureTolerated &operator=(const FailureTolerated &) = delete;

 private:
  KSP ksp_;
  PetscBool was_error_;
};

// One run of a KSP's method. It lets the scope take the vectors that the method works in, which the KSP may hide, but
// none that a callback uses.
class KrylovRun {
 public:
  KrylovRun(KSP ksp, ResidentScope &scope);
  ~KrylovRun();
  KrylovRun(const KrylovRun &) = delete;
  KrylovRun &operator=(const KrylovRun &) = delete;

  // The innermost run must hear of each product. True if `x` is a first guess that is known to be zero.
  static bool note_product(Vec x);
  // Interrupts the KSP's run, if it has one, for a callback.
  static void call_back(KSP ksp, Author author, const std::function<void()> &callback);

 private:
  static PetscErrorCode monitor(KSP ksp, PetscInt iteration, PetscReal norm, void *context);
  static PetscErrorCode test_convergence(KSP ksp, PetscInt iteration, PetscReal norm, KSPConvergedReason *reason,
                                         void *context);
  // Null if it has none.
  static KrylovRun *of(KSP ksp);
  void enter_method();
  void leave_method();
  bool stop_feigning();

  KSP ksp_;
  ResidentScope &scope_;
  UsersCodeScope restores_scope_;
  KrylovRun *enclosing_;
  bool feigns_guess_ = false;
  bool in_method_ = false;

  // The KSP's callbacks, while ours stand in for them.
  decltype(&monitor) first_monitor_ = nullptr;
  PetscInt monitors_ = 0;
  decltype(&test_convergence) convergence_test_ = nullptr;
  Author of_monitors_ = Author::petsc, of_convergence_test_ = Author::petsc;
};

}  // namespace gpupc
