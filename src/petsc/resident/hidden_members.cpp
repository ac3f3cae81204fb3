// The private member that is used here is `data`, of a PC and of a Vec.
#include "petsc/resident/hidden_members.hpp"

#include <petsc/private/pcimpl.h>
#include <petsc/private/vecimpl.h>

namespace gpupc {

const FieldSplitMembers *members_of_split(PC pc) {
  const auto *members = static_cast<const FieldSplitMembers *>(pc->data);
  PCCompositeType type = PC_COMPOSITE_ADDITIVE;
  PetscInt fields = 0;
  KSP *solvers = nullptr;
  check(PCFieldSplitGetType(pc, &type));
  check(PCFieldSplitGetSubKSP(pc, &fields, &solvers));
  const bool agrees = members->type == type && members->fields == fields && members->is_set_up == PETSC_TRUE &&
                      (type != PC_COMPOSITE_SCHUR || members->complement_solver == solvers[1]);
  check(PetscFree(solvers));
  return agrees ? members : nullptr;
}

const CommutatorMembers *members_of_commutator(PC pc) {
  const auto *members = static_cast<const CommutatorMembers *>(pc->data);
  return members->solvers[0] && as_object(members->solvers[0])->classid == KSP_CLASSID ? members : nullptr;
}

const NestedVectorMembers *members_of_nest(Vec vector) {
  if (type_of(vector) != VECNEST) return nullptr;
  const auto *members = static_cast<const NestedVectorMembers *>(vector->data);
  PetscInt count = 0;
  check(VecNestGetSize(vector, &count));
  return members->count == count ? members : nullptr;
}

}  // namespace gpupc
