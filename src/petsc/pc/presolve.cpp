// Private members of PC that are used here:
// - ops->presolve and ops->postsolve, which only PCSHELL has setters for;
// - presolve, the callback of PCSetPreSolve, which PETSc skips if the table has an entry;
// - presolvedone, a count that an error in a solve leaves raised.
#include "petsc/pc/presolve.hpp"

#include "petsc/hooks.hpp"
#include "petsc/pc/held_errors.hpp"
#include "petsc/pc/path.hpp"
#include "petsc/pc/setup.hpp"
#include "petsc/pc/solver_tree.hpp"
#include "petsc/pc/solving.hpp"
#include "petsc/resident/callbacks.hpp"
#include "petsc/resident/solve.hpp"
#include "petsc/resident/users_code.hpp"

namespace gpupc {
namespace {

// Recent releases have no PCSetPreSolve.
template <class AnyPc>
auto users_presolve(AnyPc pc) -> decltype(pc->presolve) {
  return pc->presolve;
}
[[maybe_unused]] auto users_presolve(const void *) -> PetscErrorCode (*)(PC, KSP) { return nullptr; }

// For the same matrix, a solver gets another preconditioner if it has changed its norm, or if it runs to a tolerance.
// Any other may be part of a fixed operator inside an outer solve.
void allow_further_search(PC pc, Context &context, KSP ksp) {
  context.stopping = stopping_of(ksp);
  const Stopping before = std::exchange(context.stopping_of_last_solve, context.stopping);
  PetscBool is_frozen = PETSC_FALSE;
  check(PCGetReusePreconditioner(pc, &is_frozen));
  const bool may_change = context.solver_met_its_tolerance || before != context.stopping;
  if (!context.setup || is_frozen || !may_change || context.setup->is_joint()) return;
  const Setup &setup = *context.setup;
  const bool would_search = setup.device.is_here() && setup.preconditioner->would_search_further(usage_of(context));
  if (setup.ranks().any(would_search)) require_setup(pc);
}

void prepare_solve(PC pc, KSP ksp, Vec b, Vec x) {
  const bool is_planned = belongs_to_running_solve(ksp);
  if (!is_planned && !holds_ours(pc)) return;
  pc->presolvedone = 1;  // PETSc refuses to count past 2
  if (!is_planned) {
    note_start_of_solve(ksp);
    for (PC inner : ours_inside(pc)) leave_lost_device(inner);
    if (Context *context = find_context(pc)) allow_further_search(pc, *context, ksp);
    check(PCSetUp(pc));
  }
  if (find_context(pc) && ready(pc)) forget_failed_pc(ksp);
  if (is_planned) return;
  take_over_next_solve(ksp);
  run_or_hold_error(pc, [&] { choose_path(ksp, b, x); });
}

PetscErrorCode presolve(PC pc, KSP ksp, Vec b, Vec x);
PetscErrorCode postsolve(PC pc, KSP ksp, Vec b, Vec x);
constexpr Hook presolve_hook{"GPUPCOwnPreSolve_C", &presolve}, postsolve_hook{"GPUPCOwnPostSolve_C", &postsolve};

PetscErrorCode presolve(PC pc, KSP ksp, Vec b, Vec x) {
  return guarded([&] {
    if (const auto own = presolve_hook.replaced(pc)) {
      check(own(pc, ksp, b, x));
    } else if (const auto callback = users_presolve(pc)) {
      check(callback(pc, ksp));
      note_users_code();
    }
    prepare_solve(pc, ksp, b, x);
  });
}

// A user may call PCPreSolve and PCPostSolve with no solve between them.
PetscErrorCode postsolve(PC pc, KSP ksp, Vec b, Vec x) {
  return guarded([&] {
    if (is_prepared(ksp)) abandon_resident_solve();
    KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
    check(KSPGetConvergedReason(ksp, &reason));
    if (Context *context = find_context(pc)) {
      context->solver_met_its_tolerance = reason == KSP_CONVERGED_RTOL || reason == KSP_CONVERGED_ATOL;
    }
    if (const auto own = postsolve_hook.replaced(pc)) check(own(pc, ksp, b, x));
  });
}

}  // namespace

bool has_users_presolve(PC pc) { return users_presolve(pc) != nullptr; }

void install_presolve(PC pc) {
  presolve_hook.install(pc, pc->ops->presolve);
  postsolve_hook.install(pc, pc->ops->postsolve);
}

}  // namespace gpupc
