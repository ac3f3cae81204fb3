// PETSc locks a vector around a call that reads it, and an error in that call leaves the lock on.
#pragma once
#include <algorithm>

#include "petsc/compat.hpp"

namespace gpupc {

inline PetscInt locks_on(Vec vector) noexcept {
  PetscInt locks = 0;
  if (vector) static_cast<void>(VecLockGet(vector, &locks));
  return locks;
}

// Takes off all but `kept` locks.
inline void drop_locks(Vec vector, PetscInt kept) noexcept {
  for (PetscInt locks = locks_on(vector); locks > std::max<PetscInt>(kept, 0); --locks) {
    static_cast<void>(VecLockReadPop(vector));
  }
}

}  // namespace gpupc
