// What PETSc keeps in structs that no header declares, and has no getters for. Each of these is the start of such a
// struct, as releases 3.18 to 3.26 lay it out. Its function gives null unless that agrees with what getters do show.
#pragma once
#include "petsc/objects.hpp"

namespace gpupc {

struct FieldSplitMembers {
  PCCompositeType type;
  PetscBool unread_flags[2];
  PetscInt block_size, fields;
  void *unread_arrays[6];
  // Of a multiplicative split: each field's rows of the matrix. With two fields and no way back, only the second has
  // any, and only in the first one's columns.
  Mat *couplings;
  PetscBool is_set_up;

  Mat upper_right, lower_left, complement, unread_matrices[2];
  PCFieldSplitSchurPreType approximation;
  PCFieldSplitSchurFactType factorization;
  KSP complement_solver, upper_solver;
  PetscScalar diagonal_scale;
};
// The PC must be set up.
const FieldSplitMembers *members_of_split(PC pc);

struct CommutatorMembers {
#if PETSC_VERSION_LT(3, 20, 0)
  PetscBool unread_flags[2];
  KSP solvers[1];
#else
  PetscBool unread_flags[3];
  KSP solvers[2];  // the second may be null
#endif
  Vec vectors[4];  // one may be null
};
// Of a PCLSC that is set up.
const CommutatorMembers *members_of_commutator(PC pc);

struct NestedVectorMembers {
  PetscInt count;
  Vec *blocks;
  IS *places;
};
const NestedVectorMembers *members_of_nest(Vec vector);

}  // namespace gpupc
