#include "petsc/resident/solve.hpp"

#include <petsc/private/kspimpl.h>
#include <petsc/private/matimpl.h>
#include <petsc/private/pcimpl.h>

#include <set>

#include "petsc/locks.hpp"
#include "petsc/resident/device_vec.hpp"
#include "petsc/resident/feigned_guess.hpp"

namespace gpupc {
namespace {

using Solve = PetscErrorCode (*)(KSP);
using Multiply = PetscErrorCode (*)(Mat, Vec, Vec);
constexpr const char *own_solve_key = "GPUPCOwnSolve_C";
constexpr const char *own_multiply_key = "GPUPCOwnMult_C";

// The methods that reach vectors only through PETSc's operations, and need no transposed product. Others keep raw
// arrays (fbcgsr, ibcgs, pipecg2) or would copy in every iteration, and pipelcg magnifies any change in rounding.
bool runs_on_device(const std::string &type) {
  static const std::set<std::string> types{KSPCG,      KSPGROPPCG, KSPPIPECG,     KSPPIPECGRR,  KSPPIPEPRCG,  KSPFCG,
                                           KSPPIPEFCG, KSPCR,      KSPPIPECR,     KSPMINRES,    KSPSYMMLQ,    KSPBCGS,
                                           KSPFBCGS,   KSPBCGSL,   KSPPIPEBCGS,   KSPCGS,       KSPQMRCGS,    KSPTFQMR,
                                           KSPTCQMR,   KSPGMRES,   KSPFGMRES,     KSPLGMRES,    KSPPGMRES,    KSPGCR,
                                           KSPPIPEGCR, KSPLCD,     KSPPIPEFGMRES, KSPCHEBYSHEV, KSPRICHARDSON};
  return types.count(type) > 0;
}

struct Session {
  Session(KSP own_ksp, Vec x, std::shared_ptr<DeviceMat> own_device_matrix, std::shared_ptr<VectorPool> pool)
      : ksp(own_ksp), device_matrix(std::move(own_device_matrix)), scope(std::move(pool), x) {}

  KSP ksp;
  std::shared_ptr<DeviceMat> device_matrix;
  ResidentScope scope;
  bool running = false;
  std::optional<FeignedGuess> feigned_guess;

  // The caller's callbacks, while ours stand in for them.
  std::remove_reference_t<decltype(ksp->monitor[0])> first_monitor = nullptr;
  PetscInt monitors = 0;
  decltype(ksp->converged) convergence_test = nullptr;
};

Session *session = nullptr;

void end_session() {
  const std::unique_ptr<Session> ending(std::exchange(session, nullptr));
  if (ending) ending->scope.release();
}

PetscErrorCode multiply(Mat matrix, Vec x, Vec y) {
  return guarded([&] {
    if (session) session->feigned_guess.reset();
    ResidentScope *scope = session && session->device_matrix->is_current(matrix) ? ResidentScope::of({x, y}) : nullptr;
    if (!scope) {
      Multiply own = nullptr;
      check(PetscObjectQueryFunction(as_object(matrix), own_multiply_key, &own));
      return check(own(matrix, x, y));
    }
    Operator &product = session->device_matrix->product();
    scope->map(x, y, [&](const Vector &input, const Vector &output) { product.apply(input, output); });
    check(PetscObjectStateIncrease(as_object(y)));
    check(PetscLogFlops(product.cost().flops));
  });
}

void enter_solver_code();
void leave_solver_code();

PetscErrorCode monitor(KSP ksp, PetscInt iteration, PetscReal norm, void *) {
  leave_solver_code();
  const PetscErrorCode code = KSPMonitor(ksp, iteration, norm);
  enter_solver_code();
  return code;
}

PetscErrorCode test_convergence(KSP ksp, PetscInt iteration, PetscReal norm, KSPConvergedReason *reason,
                                void *context) {
  leave_solver_code();
  const PetscErrorCode code = ksp->converged(ksp, iteration, norm, reason, context);
  enter_solver_code();
  return code;
}

// Wraps the caller's monitors and convergence test, so that vectors of theirs are never attached.
void enter_solver_code() {
  KSP ksp = session->ksp;
  session->scope.takes_new_vectors = true;
  session->monitors = ksp->numbermonitors;
  if (session->monitors > 0) {
    ksp->numbermonitors = 1;
    session->first_monitor = std::exchange(ksp->monitor[0], monitor);
  }
  if (ksp->converged != KSPConvergedDefault && ksp->converged != KSPConvergedSkip) {
    session->convergence_test = std::exchange(ksp->converged, test_convergence);
  }
}

void leave_solver_code() {
  KSP ksp = session->ksp;
  session->scope.takes_new_vectors = false;
  if (session->monitors > 0) {
    ksp->numbermonitors = session->monitors;
    ksp->monitor[0] = session->first_monitor;
  }
  if (ksp->converged == test_convergence) ksp->converged = session->convergence_test;
}

PetscErrorCode run(KSP ksp, Solve own_solve) {
  Mat matrix = ksp->pc->mat;
  const Multiply own_multiply = matrix->ops->mult;
  check(PetscObjectComposeFunction(as_object(matrix), own_multiply_key, own_multiply));
  check(PetscObjectReference(as_object(matrix)));
  session->feigned_guess.emplace(ksp);
  matrix->ops->mult = multiply;
  session->running = true;
  enter_solver_code();
  const PetscErrorCode code = own_solve(ksp);
  leave_solver_code();
  session->running = false;
  session->feigned_guess.reset();
  if (matrix->ops->mult == multiply) matrix->ops->mult = own_multiply;
  check(PetscObjectComposeFunction(as_object(matrix), own_multiply_key, nullptr));
  check(MatDestroy(&matrix));
  return code;
}

// Stands in for the KSP's solve, once. Unlike the PC's postsolve, it also sees a solve end in an error.
PetscErrorCode solve(KSP ksp) {
  const PetscInt callers_locks = locks_on(ksp->vec_rhs) - 1;
  const PetscErrorCode code = guarded([&] {
    check(PetscObjectQueryFunction(as_object(ksp), own_solve_key, &ksp->ops->solve));
    check(PetscObjectComposeFunction(as_object(ksp), own_solve_key, nullptr));
    if (!session || session->ksp != ksp || session->running) return check(ksp->ops->solve(ksp));
    const PetscErrorCode outcome = run(ksp, ksp->ops->solve);
    end_session();
    check(outcome);
  });
  if (code == PETSC_SUCCESS) return code;
  drop_locks(ksp->vec_rhs, callers_locks);
  drop_locks(ksp->vec_sol, 0);
  for (PetscInt k = 0; ksp->work && k < ksp->nwork; ++k) drop_locks(ksp->work[k], 0);
  return code;
}

}  // namespace

std::optional<std::string> why_not_resident(KSP ksp, Vec b, Vec x) {
  if (!runs_on_device(type_of(ksp))) return "the KSP's type is " + type_of(ksp);
  if (ksp->transpose_solve) return "the solve is transposed";
  if (!b || !x) return "the KSP has no vectors";
  for (const auto &reason : {why_not_resident(b), why_not_resident(x), DeviceMat::why_not_resident(ksp->pc->mat)}) {
    if (reason) return reason;
  }
  for (const PetscInt size : {b->map->n, x->map->n, ksp->pc->mat->rmap->n}) {
    if (size != ksp->pc->pmat->rmap->n) return "the vectors' layout is not the matrix's";
  }
  return std::nullopt;
}

bool resident_solve_running() { return session && session->running; }

void watch_solve(KSP ksp) {
  if (ksp->ops->solve == solve) return;
  check(PetscObjectComposeFunction(as_object(ksp), own_solve_key, ksp->ops->solve));
  ksp->ops->solve = solve;
}

void prepare_resident_solve(KSP ksp, Vec b, Vec x, std::shared_ptr<DeviceMat> device_matrix,
                            std::shared_ptr<VectorPool> pool) {
  abandon_resident_solve();
  session = new Session(ksp, x, std::move(device_matrix), std::move(pool));
  for (Vec vector : {b, x}) session->scope.attach(vector).owner = Owner::caller;
  for (PetscInt k = 0; k < ksp->nwork; ++k) {
    if (ksp->work && !why_not_resident(ksp->work[k])) session->scope.attach(ksp->work[k]).claim_for_solver();
  }
}

void abandon_resident_solve() {
  if (!resident_solve_running()) end_session();
}

}  // namespace gpupc
