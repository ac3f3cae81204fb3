#include "petsc/pc/path.hpp"

#include "device/driver_error.hpp"
#include "petsc/pc/held_errors.hpp"
#include "petsc/pc/planning.hpp"
#include "petsc/resident/solve.hpp"
#include "petsc/viennacl_vectors.hpp"

namespace gpupc {
namespace {

std::string describe(const Residency &residency, const std::vector<PC> &ours, Vec x) {
  std::string path = describe_path(residency);
  const Setup *setup = ours.empty() ? nullptr : context_of(ours.front()).setup.get();
  if (!residency.obstacle || !setup) return path;
  if (setup->failure) return "not run, because the set-up failed";
  const bool shares_vectors =
      is_viennacl(x) && setup->device.is_here() && viennacl_device(ours.front()->pmat) == setup->device.here();
  return shares_vectors ? "resident in PETSc's ViennaCL vectors" : path;
}

// Collective. If the device has no room for the plan, the residency gets that as its obstacle.
std::optional<Plan> plan_if_resident(Residency &residency, const std::vector<PC> &ours) {
  std::optional<Plan> plan;
  if (residency.obstacle || has_room_for([&] { plan = plan_solve(residency); })) return plan;
  residency = {residency.solver, "the device has no room for the operator", {}};
  free_operators(ours);
  return std::nullopt;
}

}  // namespace

void choose_path(KSP ksp, Vec b, Vec x) {
  abandon_resident_solve();
  PC pc = pc_of(ksp);
  Residency residency = analyse_residency(ksp, b, x);
  raise_held_error(pc);
  const std::vector<PC> ours = ours_inside(pc);
  std::optional<Plan> plan = plan_if_resident(residency, ours);
  const std::string path = describe(residency, ours, x);
  check(PetscInfo(pc, "The solve is %s\n", path.c_str()));
  tell(ours, {path, plan.has_value()});
  if (plan) return prepare_resident_solve(ksp, b, x, std::move(*plan));
  for (PC inner : ours) {
    if (Setup *setup = context_of(inner).setup.get()) setup->kept_for_solves.erase(id_of(pc));
  }
}

void tell(const std::vector<PC> &ours, const LastSolve &solve) {
  for (PC pc : ours) context_of(pc).last_solve = solve;
}

void free_operators(const std::vector<PC> &ours) {
  for (PC pc : ours) {
    if (Setup *setup = context_of(pc).setup.get()) setup->kept_for_solves.clear();
  }
}

}  // namespace gpupc
