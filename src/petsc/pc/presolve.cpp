#include "petsc/pc/presolve.hpp"

#include <petsc/private/kspimpl.h>

#include "petsc/collectives.hpp"
#include "petsc/pc/setup.hpp"
#include "petsc/resident/solve.hpp"
#include "petsc/viennacl_vectors.hpp"

namespace gpupc {
namespace {

// Collective.
std::optional<std::string> why_not_resident_anywhere(PC pc, KSP ksp, Vec b, Vec x) {
  const Context &context = context_of(pc);
  if (!context.options.resident) return concat("-pc_", name_of(context.method), "_resident is false");
  std::optional<Message> own;
  if (const auto reason = why_not_resident(ksp, b, x)) own = {*reason};
  const std::optional<Message> first = first_message(comm_of(pc), own);
  return first ? std::optional(first->text) : std::nullopt;
}

// Returns how the solve will run.
std::string choose_path(PC pc, KSP ksp, Vec b, Vec x) {
  Setup &setup = *context_of(pc).setup;
  const std::optional<UploadedMatrix> uploaded = std::exchange(setup.uploaded, std::nullopt);
  if (const auto reason = why_not_resident_anywhere(pc, ksp, b, x)) {
    setup.device_matrix.reset();
    const bool shares_vectors = is_viennacl(x) && viennacl_device(pc->pmat) == setup.device;
    std::string path = shares_vectors ? "resident in PETSc's ViennaCL vectors" : "copying vectors, because " + *reason;
    check(PetscInfo(pc, "The solve is %s\n", path.c_str()));
    return path;
  }
  if (!setup.device_matrix) setup.device_matrix = std::make_shared<DeviceMat>(setup.device);
  setup.device_matrix->update(pc->mat, uploaded);
  prepare_resident_solve(ksp, b, x, setup.device_matrix, setup.vectors);
  return "resident on the device";
}

// An error or a failure in an earlier solve leaves these behind.
void clear_after_earlier_solve(PC pc) {
  pc->presolvedone = 1;  // PETSc refuses to count past 2
  abandon_resident_solve();
}

std::string prepare_solve(PC pc, KSP ksp, Vec b, Vec x) {
  if (resident_solve_running()) return "inside another resident solve";
  clear_after_earlier_solve(pc);
  watch_solve(ksp);
  check(PCSetUp(pc));
  if (ready(pc).failure) return "not run, because the set-up failed";
  // PETSc 3.18 would take the last solve's failure for this one's.
  if (ksp->reason == KSP_DIVERGED_PC_FAILED) ksp->reason = KSP_CONVERGED_ITERATING;
  return choose_path(pc, ksp, b, x);
}

}  // namespace

PetscErrorCode presolve(PC pc, KSP ksp, Vec b, Vec x) {
  return guarded([&] { context_of(pc).last_solve = prepare_solve(pc, ksp, b, x); });
}

}  // namespace gpupc
