#include "petsc/pc/solving.hpp"

#include "device/driver_error.hpp"
#include "petsc/collectives.hpp"
#include "petsc/hooks.hpp"
#include "petsc/package.hpp"
#include "petsc/pc/false_start.hpp"
#include "petsc/pc/held_errors.hpp"
#include "petsc/pc/path.hpp"
#include "petsc/pc/residency.hpp"
#include "petsc/resident/callbacks.hpp"
#include "petsc/resident/solve.hpp"

namespace gpupc {
namespace {

// From within the KSP's solve.
void choose_path_again(KSP ksp) {
  Vec b = nullptr, x = nullptr;
  check(KSPGetRhs(ksp, &b));
  check(KSPGetSolution(ksp, &x));
  choose_path(ksp, b, x);
}

// The first guess that -ksp_knoll makes runs inner solves, which end a prepared one.
void prepare_again_after_knoll(KSP ksp) {
  PetscBool knoll = PETSC_FALSE;
  check(KSPGetInitialGuessKnoll(ksp, &knoll));
  if (knoll && is_outer(pc_of(ksp))) choose_path_again(ksp);
}

// Inner solves leave their own reports with our PCs. The outer one's is the one that counts.
SolveOutcome run_and_report(KSP ksp, SolveFunction method) {
  const std::vector<PC> ours = ours_inside(pc_of(ksp));
  LastSolve solve = ours.empty() ? LastSolve() : context_of(ours.front()).last_solve;
  const long transfers = vector_transfers(), downloads = forced_downloads();
  const SolveOutcome outcome = run_resident_solve(ksp, method);
  solve.copied_vectors = vector_transfers() - transfers;
  if (solve.path == resident_path && forced_downloads() > downloads) {
    solve.path += ", but a callback, or an operation that the device lacks, used vectors on the host";
  }
  tell(ours_inside(pc_of(ksp)), solve);  // anew, as a callback may have replaced some
  return outcome;
}

// Solves again if the device turns out to have had an old matrix.
void run_on_current_matrices(KSP ksp, SolveFunction method) {
  const MethodStart start(ksp);
  while (true) {
    const SolveOutcome outcome = run_and_report(ksp, method);
    if (outcome == SolveOutcome::done || outcome == SolveOutcome::device_failed) return;
    check(PetscInfo(ksp, "A matrix was changed without PETSc's knowledge, so the solve starts again\n"));
    start.restore();
    if (outcome == SolveOutcome::matrix_changed_before) {
      choose_path_again(ksp);
    } else {  // only PETSc's own product follows each write
      tell(ours_inside(pc_of(ksp)), {"copying vectors, because a callback wrote to the arrays of a matrix"});
    }
  }
}

// For a PC of our own. How many vectors the method needs shows only as it runs.
void run_within_memory(KSP ksp, SolveFunction method) {
  const auto run = [&] { run_on_current_matrices(ksp, method); };
  if (!is_prepared(ksp) || on_any_rank(comm_of(ksp), !runs_unobserved(ksp))) return run();
  const MethodStart start(ksp);
  if (has_room_for(run)) return;
  start.restore();
  free_operators({pc_of(ksp)});
  tell({pc_of(ksp)}, {"copying vectors, because the device has no room for them"});
  run();
}

void run_outer_solve(KSP ksp, SolveFunction method) try {
  iterate_to_the_end(comm_of(ksp), [&] { run_on_current_matrices(ksp, method); });
} catch (...) {
  forget_failures_inside(pc_of(ksp));
  forget_failed_pc(ksp);
  throw;
}

// Stands in for the KSP's solve, once.
PetscErrorCode solve(KSP ksp);
constexpr Hook solve_hook{"GPUPCOwnSolve_C", &solve};

PetscErrorCode solve(KSP ksp) {
  return guarded_solve(ksp, [&] {
    const SolveFunction method = solve_hook.replaced(ksp);
    // After a solve that was prepared and never ran, an outer solve's hook may lie on top.
    if (solve_function(ksp) == solve) solve_hook.remove(ksp, solve_function(ksp));
    PC pc = pc_of(ksp);
    const auto run = [&] { is_outer(pc) ? run_outer_solve(ksp, method) : run_within_memory(ksp, method); };
    const auto run_again = [&] {
      choose_path_again(ksp);
      run();
    };
    const auto run_to_the_end = [&] {
      prepare_again_after_knoll(ksp);
      run_steering_refreshes(ksp, run, run_again);
    };
    if (!run_or_hold_error(pc, run_to_the_end)) note_failed_pc(ksp);
    raise_held_error(pc_of(ksp));
  });
}

}  // namespace

void take_over_next_solve(KSP ksp) { solve_hook.install(ksp, solve_function(ksp)); }

}  // namespace gpupc
