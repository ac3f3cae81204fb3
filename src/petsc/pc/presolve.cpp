// Private members of PC that are used here:
// - ops->presolve and ops->postsolve, which only PCSHELL has setters for;
// - presolve, the callback of PCSetPreSolve, which PETSc skips if the table has an entry;
// - presolvedone, a count that an error in a solve leaves raised.
#include "petsc/pc/presolve.hpp"

#include "petsc/hooks.hpp"
#include "petsc/package.hpp"
#include "petsc/pc/planning.hpp"
#include "petsc/pc/setup.hpp"
#include "petsc/resident/solve.hpp"
#include "petsc/viennacl_vectors.hpp"

namespace gpupc {
namespace {

// Recent releases have no PCSetPreSolve.
template <class AnyPc>
auto call_users_presolve(AnyPc pc, KSP ksp) -> decltype(void(pc->presolve)) {
  if (pc->presolve) check(pc->presolve(pc, ksp));
}
[[maybe_unused]] void call_users_presolve(const void *, KSP) {}

std::string describe(const Survey &survey, const std::vector<PC> &ours, Vec x) {
  std::string path = describe_path(survey);
  const Setup *setup = ours.empty() ? nullptr : context_of(ours.front()).setup.get();
  if (!survey.obstacle || !setup) return path;
  if (setup->failure) return "not run, because the set-up failed";
  const bool shares_vectors = is_viennacl(x) && viennacl_device(ours.front()->pmat) == setup->device;
  return shares_vectors ? "resident in PETSc's ViennaCL vectors" : path;
}

void tell(const std::vector<PC> &ours, const LastSolve &solve) {
  for (PC pc : ours) context_of(pc).last_solve = solve;
}

// Collective.
void choose_path(KSP ksp, Vec b, Vec x) {
  abandon_resident_solve();
  PC pc = pc_of(ksp);
  const Survey survey = survey_solve(ksp, b, x);
  const std::vector<PC> ours = ours_inside(pc);
  const std::string path = describe(survey, ours, x);
  check(PetscInfo(pc, "The solve is %s\n", path.c_str()));
  tell(ours, {path, !survey.obstacle});
  if (!survey.obstacle) return prepare_resident_solve(ksp, b, x, plan_solve(survey));
  for (PC inner : ours) {
    if (Setup *setup = context_of(inner).setup.get()) setup->kept_for_solves.erase(id_of(pc));
  }
}

// The first guess that -ksp_knoll makes runs inner solves, which end a prepared one.
void prepare_again_after_knoll(KSP ksp) {
  PetscBool knoll = PETSC_FALSE;
  check(KSPGetInitialGuessKnoll(ksp, &knoll));
  if (!knoll || !is_outer(pc_of(ksp))) return;
  Vec b = nullptr, x = nullptr;
  check(KSPGetRhs(ksp, &b));
  check(KSPGetSolution(ksp, &x));
  choose_path(ksp, b, x);
}

// Inner solves leave their own reports with our PCs. The outer one's is the one that counts.
void run_and_report(KSP ksp, SolveFunction method) {
  const std::vector<PC> ours = ours_inside(pc_of(ksp));
  LastSolve solve = ours.empty() ? LastSolve() : context_of(ours.front()).last_solve;
  const long transfers = vector_transfers(), downloads = forced_downloads();
  run_resident_solve(ksp, method);
  solve.copied_vectors = vector_transfers() - transfers;
  if (solve.path == resident_path && forced_downloads() > downloads) {
    solve.path += ", but a callback, or an operation that the device lacks, used vectors on the host";
  }
  tell(ours_inside(pc_of(ksp)), solve);  // anew, as a callback may have replaced some
}

// Stands in for the KSP's solve, once.
PetscErrorCode solve(KSP ksp);
constexpr Hook solve_hook{"GPUPCOwnSolve_C", &solve};

PetscErrorCode solve(KSP ksp) {
  return guarded_solve(ksp, [&] {
    const SolveFunction method = solve_hook.replaced(ksp);
    // After a solve that was prepared and never ran, an outer solve's hook may lie on top.
    if (solve_function(ksp) == solve) solve_hook.remove(ksp, solve_function(ksp));
    prepare_again_after_knoll(ksp);
    run_and_report(ksp, method);
  });
}

void prepare_solve(PC pc, KSP ksp, Vec b, Vec x) {
  const bool is_planned = belongs_to_running_solve(ksp);
  if (!is_planned && !holds_ours(pc)) return;
  pc->presolvedone = 1;  // PETSc refuses to count past 2
  if (!is_planned) check(PCSetUp(pc));
  if (find_context(pc) && !ready(pc).failure) forget_failed_pc(ksp);
  if (is_planned) return;
  solve_hook.install(ksp, solve_function(ksp));
  choose_path(ksp, b, x);
}

PetscErrorCode presolve(PC pc, KSP ksp, Vec b, Vec x);
PetscErrorCode postsolve(PC pc, KSP ksp, Vec b, Vec x);
constexpr Hook presolve_hook{"GPUPCOwnPreSolve_C", &presolve}, postsolve_hook{"GPUPCOwnPostSolve_C", &postsolve};

PetscErrorCode presolve(PC pc, KSP ksp, Vec b, Vec x) {
  return guarded([&] {
    if (const auto own = presolve_hook.replaced(pc)) {
      check(own(pc, ksp, b, x));
    } else {
      call_users_presolve(pc, ksp);
    }
    prepare_solve(pc, ksp, b, x);
  });
}

// A user may call PCPreSolve and PCPostSolve with no solve between them.
PetscErrorCode postsolve(PC pc, KSP ksp, Vec b, Vec x) {
  return guarded([&] {
    if (is_prepared(ksp)) abandon_resident_solve();
    if (const auto own = postsolve_hook.replaced(pc)) check(own(pc, ksp, b, x));
  });
}

}  // namespace

void install_presolve(PC pc) {
  presolve_hook.install(pc, pc->ops->presolve);
  postsolve_hook.install(pc, pc->ops->postsolve);
}

}  // namespace gpupc
