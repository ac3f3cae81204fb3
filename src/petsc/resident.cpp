#include "petsc/resident.hpp"

#include <petsc/private/kspimpl.h>
#include <petsc/private/matimpl.h>
#include <petsc/private/pcimpl.h>

#include <set>

#include "petsc/mirror.hpp"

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
  Session(KSP own_ksp, Vec x, std::shared_ptr<DeviceOperator> own_stand_in, std::shared_ptr<VectorSpace> space)
      : ksp(own_ksp), stand_in(std::move(own_stand_in)), adoption(std::move(space), x) {}

  KSP ksp;
  std::shared_ptr<DeviceOperator> stand_in;
  Adoption adoption;
  bool running = false;
  bool guess_is_zero = false;  // see `run`

  // The caller's callbacks, while ours stand in for them.
  std::remove_reference_t<decltype(ksp->monitor[0])> first_monitor = nullptr;
  PetscInt monitors = 0;
  decltype(ksp->converged) convergence_test = nullptr;
};

Session *session = nullptr;

void end_session() {
  const std::unique_ptr<Session> ending(std::exchange(session, nullptr));
  if (ending) ending->adoption.release();
}

PetscErrorCode multiply(Mat matrix, Vec x, Vec y) {
  return guarded([&] {
    if (session && std::exchange(session->guess_is_zero, false)) session->ksp->guess_zero = PETSC_TRUE;
    Adoption *adoption = session && session->stand_in->stands_for(matrix) ? Adoption::of({x, y}) : nullptr;
    if (!adoption) {
      Multiply own = nullptr;
      check(PetscObjectQueryFunction(object(matrix), own_multiply_key, &own));
      return check(own(matrix, x, y));
    }
    adoption->map(x, y, [&](const Buffer &input, const Buffer &output) { session->stand_in->multiply(input, output); });
    check(PetscObjectStateIncrease(object(y)));
    check(PetscLogFlops(session->stand_in->flops()));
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

// Wraps the caller's monitors and convergence test, so that vectors of theirs are never adopted.
void enter_solver_code() {
  KSP ksp = session->ksp;
  session->adoption.takes_new_vectors = true;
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
  session->adoption.takes_new_vectors = false;
  if (session->monitors > 0) {
    ksp->numbermonitors = session->monitors;
    ksp->monitor[0] = session->first_monitor;
  }
  if (ksp->converged == test_convergence) ksp->converged = session->convergence_test;
}

PetscErrorCode run(KSP ksp, Solve own_solve) {
  Mat matrix = ksp->pc->mat;
  const Multiply own_multiply = matrix->ops->mult;
  check(PetscObjectComposeFunction(object(matrix), own_multiply_key, own_multiply));
  check(PetscObjectReference(object(matrix)));
  // GMRES hides a work vector that it first uses to sum its basis, which would bring the basis to the host. With a
  // first guess it multiplies into that vector at once, so it is told of one until that product.
  if (ksp->guess_zero && ksp->totalits == 0 && type_of(ksp).find("gmres") != std::string::npos) {
    session->guess_is_zero = true;
    ksp->guess_zero = PETSC_FALSE;
  }
  const bool feigned_guess = session->guess_is_zero;
  matrix->ops->mult = multiply;
  session->running = true;
  enter_solver_code();
  const PetscErrorCode code = own_solve(ksp);
  leave_solver_code();
  session->running = false;
  if (feigned_guess) ksp->guess_zero = PETSC_TRUE;
  if (matrix->ops->mult == multiply) matrix->ops->mult = own_multiply;
  check(PetscObjectComposeFunction(object(matrix), own_multiply_key, nullptr));
  check(MatDestroy(&matrix));
  return code;
}

// Stands in for the KSP's solve, once. Unlike the PC's postsolve, it also sees a solve end in an error.
PetscErrorCode solve(KSP ksp) {
  const PetscInt callers_locks = locks_on(ksp->vec_rhs) - 1;
  const PetscErrorCode code = guarded([&] {
    check(PetscObjectQueryFunction(object(ksp), own_solve_key, &ksp->ops->solve));
    check(PetscObjectComposeFunction(object(ksp), own_solve_key, nullptr));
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

std::string solve_obstacle(KSP ksp, Vec b, Vec x) {
  if (!runs_on_device(type_of(ksp))) return "the KSP's type is " + type_of(ksp);
  if (ksp->transpose_solve) return "the solve is transposed";
  if (!b || !x) return "the KSP has no vectors";
  for (const std::string &obstacle : {vector_obstacle(b), vector_obstacle(x), DeviceOperator::obstacle(ksp->pc->mat)}) {
    if (!obstacle.empty()) return obstacle;
  }
  for (const PetscInt size : {b->map->n, x->map->n, ksp->pc->mat->rmap->n}) {
    if (size != ksp->pc->pmat->rmap->n) return "the vectors' layout is not the matrix's";
  }
  return {};
}

bool resident_solve_running() { return session && session->running; }

void watch_solve(KSP ksp) {
  if (ksp->ops->solve == solve) return;
  check(PetscObjectComposeFunction(object(ksp), own_solve_key, ksp->ops->solve));
  ksp->ops->solve = solve;
}

void prepare_resident_solve(KSP ksp, Vec b, Vec x, std::shared_ptr<DeviceOperator> stand_in,
                            std::shared_ptr<VectorSpace> space) {
  abandon_resident_solve();
  session = new Session(ksp, x, std::move(stand_in), std::move(space));
  for (Vec vector : {b, x}) session->adoption.adopt(vector).callers = true;
  for (PetscInt k = 0; k < ksp->nwork; ++k) {
    if (ksp->work && vector_obstacle(ksp->work[k]).empty()) session->adoption.adopt(ksp->work[k]).solvers = true;
  }
}

void abandon_resident_solve() {
  if (!resident_solve_running()) end_session();
}

}  // namespace gpupc
