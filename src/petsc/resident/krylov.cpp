// All uses of KSP's private members are here:
// - ops->solve, to run code around a solve that also sees it end in an error, as a PC's postsolve does not;
// - monitor, numbermonitors and converged, to know when a callback of the caller's runs;
// - work, nwork, vec_rhs and vec_sol, to attach those vectors and to unlock them;
// - guess_zero, for the feigned guess below;
// - transpose_solve and reason, which have no getter and no setter.
#include "petsc/resident/krylov.hpp"

#include <petsc/private/kspimpl.h>

#include <set>

#include "petsc/locks.hpp"

namespace gpupc {
namespace {

KrylovRun *innermost_run = nullptr;

// The methods that reach vectors only through PETSc's operations, and need no conjugated product. Others keep raw
// arrays (fbcgsr, ibcgs, pipecg2) or would copy in every iteration, and pipelcg magnifies any change in rounding.
bool runs_on_device(const std::string &type) {
  static const std::set<std::string> types{
      KSPCG,      KSPGROPPCG, KSPPIPECG,     KSPPIPECGRR,  KSPPIPEPRCG,   KSPFCG,    KSPPIPEFCG,  KSPCR,
      KSPPIPECR,  KSPMINRES,  KSPSYMMLQ,     KSPBCGS,      KSPFBCGS,      KSPBCGSL,  KSPPIPEBCGS, KSPCGS,
      KSPQMRCGS,  KSPTFQMR,   KSPTCQMR,      KSPGMRES,     KSPFGMRES,     KSPLGMRES, KSPPGMRES,   KSPGCR,
      KSPPIPEGCR, KSPLCD,     KSPPIPEFGMRES, KSPCHEBYSHEV, KSPRICHARDSON, KSPSTCG,   KSPNASH,     KSPGLTR};
  return types.count(type) > 0;
}

// GMRES hides a work vector that it first uses to sum its basis. If that vector is not attached yet, the sum brings the
// whole basis to the host. With a first guess, GMRES multiplies into that vector at once, which attaches it. So it is
// told of a guess, which is zero, until that product.
bool needs_feigned_guess(KSP ksp) {
  static const std::set<std::string> family{KSPGMRES, KSPFGMRES, KSPLGMRES, KSPPGMRES, KSPPIPEFGMRES};
  return ksp->guess_zero && family.count(type_of(ksp)) > 0;
}

KrylovRun::ModifyPc when_pc_is_modified(KSP ksp) {
  const std::string type = type_of(ksp);
  if (type == KSPFGMRES || type == KSPGCR) return KrylovRun::ModifyPc::after_monitors;
  return type == KSPPIPEGCR ? KrylovRun::ModifyPc::after_update : KrylovRun::ModifyPc::never;
}

}  // namespace

std::optional<std::string> why_method_is_not_resident(KSP ksp) {
  if (runs_on_device(type_of(ksp)) || is_preonly(ksp)) return std::nullopt;
  return "the KSP's type is " + type_of(ksp);
}

bool is_preonly(KSP ksp) { return type_of(ksp) == KSPPREONLY || type_of(ksp) == "none"; }

Transpose transpose_of(KSP ksp) { return ksp->transpose_solve ? Transpose::yes : Transpose::no; }

SolveFunction &solve_function(KSP ksp) { return ksp->ops->solve; }

void forget_failed_pc(KSP ksp) {
  if (ksp->reason == KSP_DIVERGED_PC_FAILED) ksp->reason = KSP_CONVERGED_ITERATING;
}

PetscErrorCode guarded_solve(KSP ksp, const std::function<void()> &body) {
  const PetscInt callers_locks = locks_on(ksp->vec_rhs) - 1;
  const PetscErrorCode code = guarded(body);
  if (code == PETSC_SUCCESS) return code;
  drop_locks(ksp->vec_rhs, callers_locks);
  drop_locks(ksp->vec_sol, 0);
  for (PetscInt k = 0; ksp->work && k < ksp->nwork; ++k) drop_locks(ksp->work[k], 0);
  return code;
}

KrylovRun::KrylovRun(KSP ksp, ResidentScope &scope)
    : ksp_(ksp),
      scope_(scope),
      restores_scope_(scope),
      enclosing_(innermost_run),
      modify_pc_(when_pc_is_modified(ksp)) {
  for (PetscInt k = 0; ksp->work && k < ksp->nwork; ++k) scope.attach(ksp->work[k], Owner::solver);
  feigns_guess_ = needs_feigned_guess(ksp);
  if (feigns_guess_) ksp->guess_zero = PETSC_FALSE;
  innermost_run = this;
  enter_method();
}

KrylovRun::~KrylovRun() {
  leave_method();
  stop_feigning();
  innermost_run = enclosing_;
}

KrylovRun &KrylovRun::of(KSP ksp) {
  KrylovRun *run = innermost_run;
  while (run->ksp_ != ksp) run = run->enclosing_;
  return *run;
}

bool KrylovRun::stop_feigning() {
  if (feigns_guess_) ksp_->guess_zero = PETSC_TRUE;
  return std::exchange(feigns_guess_, false);
}

bool KrylovRun::note_product(Vec x, Vec y) {
  KrylovRun *run = innermost_run;
  if (!run) return false;
  if (!run->first_product_) run->first_product_ = id_of(y);
  return run->stop_feigning() && x == run->ksp_->vec_sol;
}

void KrylovRun::note_update(Vec y) {
  KrylovRun *run = innermost_run;
  if (run && run->modify_pc_ == ModifyPc::after_update && y == run->ksp_->vec_sol) run->leave_method();
}

// FGMRES fills its first basis vector without our seeing it. It makes that vector second after the one that gets its
// first product, in one batch of at least five. A ghosted vector takes two ids.
bool KrylovRun::is_methods_own(Vec vector) const {
  if (const DeviceVec *state = find_attached(vector)) return state->owner == Owner::solver;
  const PetscObjectId made_later = first_product_ ? id_of(vector) - *first_product_ : 0;
  return type_of(ksp_) == KSPFGMRES && (made_later == 2 || made_later == 4);
}

// A callback may apply the PC too, but only to vectors of its own.
void KrylovRun::note_application(PC pc, Vec x) {
  KrylovRun *run = innermost_run;
  if (run && run->modify_pc_ != ModifyPc::never && pc == run->ksp_->pc && run->is_methods_own(x)) run->enter_method();
}

PetscErrorCode KrylovRun::monitor(KSP ksp, PetscInt iteration, PetscReal norm, void *) {
  KrylovRun &run = of(ksp);
  run.leave_method();
  const PetscErrorCode code = KSPMonitor(ksp, iteration, norm);
  if (run.modify_pc_ != ModifyPc::after_monitors) run.enter_method();
  return code;
}

PetscErrorCode KrylovRun::test_convergence(KSP ksp, PetscInt iteration, PetscReal norm, KSPConvergedReason *reason,
                                           void *context) {
  KrylovRun &run = of(ksp);
  run.leave_method();
  const PetscErrorCode code = ksp->converged(ksp, iteration, norm, reason, context);
  run.enter_method();
  return code;
}

// Wraps the caller's monitors and convergence test, so that vectors of theirs are never attached.
void KrylovRun::enter_method() {
  if (std::exchange(in_method_, true)) return;
  scope_.takes_new_vectors = true;
  monitors_ = ksp_->numbermonitors;
  if (monitors_ > 0 || modify_pc_ == ModifyPc::after_monitors) {
    ksp_->numbermonitors = 1;
    first_monitor_ = std::exchange(ksp_->monitor[0], monitor);
  }
  if (ksp_->converged != KSPConvergedDefault && ksp_->converged != KSPConvergedSkip) {
    convergence_test_ = std::exchange(ksp_->converged, test_convergence);
  }
}

void KrylovRun::leave_method() {
  if (!std::exchange(in_method_, false)) return;
  scope_.takes_new_vectors = false;
  if (ksp_->monitor[0] == monitor) {
    ksp_->numbermonitors = monitors_;
    ksp_->monitor[0] = first_monitor_;
  }
  if (ksp_->converged == test_convergence) ksp_->converged = convergence_test_;
}

}  // namespace gpupc
