#include "petsc/pc/krylov_types.hpp"

#include "petsc/constructors.hpp"
#include "petsc/hooks.hpp"
#include "petsc/pc/context.hpp"
#include "petsc/resident/callbacks.hpp"
#include "petsc/resident/krylov.hpp"

namespace gpupc {
namespace {

bool expects_resident_solves(KSP ksp) {
  PC pc = pc_of(ksp);
  const Context *context = find_context(pc);
  return context && context->options.resident && pc->mat && !why_not_resident(pc->mat, "the operator");
}

PetscErrorCode set_up_method(KSP ksp);
constexpr Hook set_up_hook{"GPUPCOwnSetUp_C", &set_up_method};

PetscErrorCode set_up_method(KSP ksp) {
  return guarded([&] {
    const SolveFunction own = set_up_hook.replaced(ksp);
    if (Context *context = find_context(pc_of(ksp))) context->stopping = stopping_of(ksp);
    if (expects_resident_solves(ksp)) return set_up_with_work_vectors(ksp, own);
    check(own(ksp));
  });
}

void extend(KSP ksp) {
  if (set_up_function(ksp)) set_up_hook.install(ksp, set_up_function(ksp));
  watch_modify_pc(ksp);
  watch_start_of_solves(ksp);
}

}  // namespace

void reach_into_krylov_types() {
  check(KSPInitializePackage());
  WrappedConstructors<KSP, resident_methods, extend>::install(KSPList, KSPRegister);
}

}  // namespace gpupc
