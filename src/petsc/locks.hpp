// PETSc locks a vector around a call that reads it, and an error in that call leaves the lock on.
#pragma once
#include <algorithm>

#include "petsc/errors.hpp"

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

// As `guarded`, for an operation whose caller has locked x.
template <class Body>
PetscErrorCode guarded_reading(Vec x, const Body &body, const char *function = __builtin_FUNCTION(),
                               const char *file = __builtin_FILE(), int line = __builtin_LINE()) noexcept {
  const PetscInt earlier_locks = locks_on(x) - 1;
  const PetscErrorCode code = guarded(body, function, file, line);
  if (code != PETSC_SUCCESS) drop_locks(x, earlier_locks);
  return code;
}

}  // namespace gpupc
