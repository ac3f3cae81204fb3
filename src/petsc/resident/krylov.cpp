// Private members of KSP that are used here:
// - ops->solve, to run code around a solve that also sees it end in an error, as a PC's postsolve does not;
// - ops->setup and vec_sol, of which the set-up makes its work vectors;
// - monitor, numbermonitors and converged, to know when a callback runs;
// - work, nwork, vec_rhs and vec_sol, to attach those vectors and to unlock them;
// - guess_zero, for the feigned guess below;
// - transpose_solve, errorifnotconverged, reason and the histories' lengths, which have no getter or no setter.
#include "petsc/resident/krylov.hpp"

#include <petsc/private/kspimpl.h>

#include <algorithm>
#include <set>

#include "petsc/locks.hpp"
#include "petsc/resident/callbacks.hpp"
#include "petsc/resident/work_vectors.hpp"

namespace gpupc {
namespace {

KrylovRun *innermost_run = nullptr;

// GMRES hides a work vector that it first uses to sum its basis. If that is an ordinary vector, as when x has ghosts,
// the sum brings the whole basis to the host. With a first guess, GMRES multiplies into that vector at once, which
// attaches it. So it is told of a guess, which is zero, until that product.
bool needs_feigned_guess(KSP ksp) {
  static const std::set<std::string> family{KSPGMRES, KSPFGMRES, KSPLGMRES, KSPPGMRES, KSPPIPEFGMRES};
  return ksp->guess_zero && family.count(type_of(ksp)) > 0;
}

}  // namespace

std::optional<std::string> why_method_is_not_resident(KSP ksp) {
  if (is_preonly(ksp)) return std::nullopt;
  const std::string type = type_of(ksp);
  if (std::count(resident_methods.begin(), resident_methods.end(), type) == 0) return "the KSP's type is " + type;
  if (may_hide_modify_pc(ksp)) return "the KSP got the type " + type + " before gpupc was loaded";
  return std::nullopt;
}

bool is_preonly(KSP ksp) { return type_of(ksp) == KSPPREONLY || type_of(ksp) == "none"; }

Transpose transpose_of(KSP ksp) { return ksp->transpose_solve ? Transpose::yes : Transpose::no; }

SolveFunction &solve_function(KSP ksp) { return ksp->ops->solve; }

SolveFunction &set_up_function(KSP ksp) { return ksp->ops->setup; }

// The method duplicates the solution, or asks the operator for vectors.
void set_up_with_work_vectors(KSP ksp, SolveFunction set_up) {
  Mat matrix = nullptr;
  check(KSPGetOperators(ksp, &matrix, nullptr));
  const MatrixMakesWorkVectors from_matrix(matrix);
  Vec solution = ksp->vec_sol;
  if (!solution || !is_model_for_work_vectors(solution)) return check(set_up(ksp));
  OwnedVec model;
  ksp->vec_sol = *model.out() = work_vector_like(solution);
  const PetscErrorCode outcome = set_up(ksp);
  ksp->vec_sol = solution;
  check(outcome);
}

void forget_failed_pc(KSP ksp) {
  if (ksp->reason == KSP_DIVERGED_PC_FAILED) ksp->reason = KSP_CONVERGED_ITERATING;
}

void note_failed_pc(KSP ksp) { ksp->reason = KSP_DIVERGED_PC_FAILED; }

PetscErrorCode guarded_solve(KSP ksp, const std::function<void()> &body) {
  const PetscErrorCode code = guarded_reading(ksp->vec_rhs, body);
  if (code == PETSC_SUCCESS) return code;
  drop_locks(ksp->vec_sol, 0);
  for (PetscInt k = 0; ksp->work && k < ksp->nwork; ++k) drop_locks(ksp->work[k], 0);
  return code;
}

MethodStart::MethodStart(KSP ksp)
    : ksp_(ksp),
      reason_(ksp->reason),
      guess_zero_(ksp->guess_zero),
      residuals_(ksp->res_hist_len),
      errors_(ksp->err_hist_len) {}

void MethodStart::restore() const {
  ksp_->its = 0;
  ksp_->reason = reason_;
  ksp_->guess_zero = guess_zero_;
  ksp_->res_hist_len = static_cast<decltype(ksp_->res_hist_len)>(residuals_);
  ksp_->err_hist_len = static_cast<decltype(ksp_->err_hist_len)>(errors_);
  if (guess_zero_) check(VecSet(ksp_->vec_sol, 0));
}

FailureTolerated::FailureTolerated(KSP ksp)
    : ksp_(ksp), was_error_(std::exchange(ksp->errorifnotconverged, PETSC_FALSE)) {}

FailureTolerated::~FailureTolerated() {
  if (was_error_) ksp_->errorifnotconverged = PETSC_TRUE;
}

KrylovRun::KrylovRun(KSP ksp, ResidentScope &scope)
    : ksp_(ksp), scope_(scope), restores_scope_(scope), enclosing_(innermost_run) {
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

KrylovRun *KrylovRun::of(KSP ksp) {
  KrylovRun *run = innermost_run;
  while (run && run->ksp_ != ksp) run = run->enclosing_;
  return run;
}

bool KrylovRun::stop_feigning() {
  if (feigns_guess_) ksp_->guess_zero = PETSC_TRUE;
  return std::exchange(feigns_guess_, false);
}

bool KrylovRun::note_product(Vec x) {
  KrylovRun *run = innermost_run;
  return run && run->stop_feigning() && x == run->ksp_->vec_sol;
}

void KrylovRun::call_back(KSP ksp, Author author, const std::function<void()> &callback) {
  KrylovRun *run = of(ksp);
  if (!run) return callback();
  run->leave_method();
  author == Author::user ? run_users_code(callback) : callback();
  run->enter_method();
}

PetscErrorCode KrylovRun::monitor(KSP ksp, PetscInt iteration, PetscReal norm, void *) {
  return guarded([&] { call_back(ksp, of(ksp)->of_monitors_, [&] { check(KSPMonitor(ksp, iteration, norm)); }); });
}

PetscErrorCode KrylovRun::test_convergence(KSP ksp, PetscInt iteration, PetscReal norm, KSPConvergedReason *reason,
                                           void *context) {
  const auto test = [&] { check(ksp->converged(ksp, iteration, norm, reason, context)); };
  return guarded([&] { call_back(ksp, of(ksp)->of_convergence_test_, test); });
}

// Wraps the monitors and the convergence test, which a callback may have changed.
void KrylovRun::enter_method() {
  if (std::exchange(in_method_, true)) return;
  scope_.takes_new_vectors = true;
  of_monitors_ = has_users_monitor(ksp_) ? Author::user : Author::petsc;
  of_convergence_test_ = has_users_convergence_test(ksp_) ? Author::user : Author::petsc;
  monitors_ = ksp_->numbermonitors;
  if (monitors_ > 0) {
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
