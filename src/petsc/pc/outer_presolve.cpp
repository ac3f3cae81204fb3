#include "petsc/pc/outer_presolve.hpp"

#include "petsc/constructors.hpp"
#include "petsc/pc/joint_blocks.hpp"
#include "petsc/pc/presolve.hpp"
#include "petsc/pc/solver_tree.hpp"

namespace gpupc {
namespace {

void extend(PC pc) {
  if (!reaches_into_outer_types(pc)) return;
  install_presolve(pc);
  use_blocks_jointly(pc);
}

}  // namespace

void reach_into_outer_types() {
  check(PCInitializePackage());
  WrappedConstructors<PC, outer_types, extend>::install(PCList, PCRegister);
}

bool reaches_into_outer_types(PC pc) {
  PetscBool nested = PETSC_TRUE;
  check(PetscOptionsGetBool(as_object(pc)->options, nullptr, nested_option, &nested, nullptr));
  return nested;
}

}  // namespace gpupc
